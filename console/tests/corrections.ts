/** A sender corrects an alert with zones, while the admin changes it from elsewhere. */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import type { Alert, Progress } from "../src/api/types";
import {
  button,
  confirm,
  DESKTOP,
  field,
  given,
  inBrowser,
  link,
  open,
  region,
  shows,
  signIn,
} from "./browser";

const CHANGED = "Nothing was done, because this has changed since you opened it";

async function asAdmin<T>(
  page: Page,
  method: string,
  route: string,
  data?: object,
  alert = "/canyon",
): Promise<T> {
  const headers = { authorization: `Bearer ${given("ADMIN")}` };
  const url = `${given("HAILER_URL")}/v1/alerts${alert}${route}`;
  const answer = await page.request.fetch(url, { method, headers, data });
  assert.ok(answer.ok(), await answer.text());
  return (await answer.json()) as T;
}

/** The admin's update of the version in force. */
async function update(page: Page, fields: Partial<Alert>): Promise<Progress> {
  const { in_force } = await asAdmin<Progress>(page, "GET", "");
  const content = await asAdmin<Alert>(page, "GET", `/content?version=${in_force}`);
  return await asAdmin(page, "PUT", "", { ...content, ...fields });
}

async function isRefused(page: Page, verb: string): Promise<void> {
  const dialog = page.getByRole("dialog");
  await button(dialog, verb).click();
  await shows(dialog.getByRole("alert"), CHANGED);
  await confirm(page, "Go back");
}

async function updating(page: Page): Promise<void> {
  const before = await asAdmin<Alert>(page, "GET", "/content");
  assert.ok(before.name && before.severity && before.starts && before.except && before.blocks);
  await link(page, "Update").click();
  await field(page, "What people should do").fill("Go west.");
  await button(page, "Review and send…").click();
  await shows(page.getByRole("dialog"), "0 new, 1 changed, 1 unchanged, 0 no longer affected");
  await shows(page.getByRole("dialog"), /order, extreme.*warning, moderate/);
  await confirm(page, "Send now");
  assert.deepEqual(await asAdmin(page, "GET", "/content"), { ...before, instruction: "Go west." });

  await link(page, "Update").click();
  await field(page, "What people should do").fill("Go north.");
  await update(page, { short_text: "Leave" });
  await button(page, "Review and send…").click();
  await isRefused(page, "Send now");
  await link(page, "‹ Back").click();
}

async function deciding(page: Page): Promise<void> {
  const [main, dialog] = [page.getByRole("main"), page.getByRole("dialog")];
  const hold = async (headline: string): Promise<void> =>
    assert.equal((await update(page, { headline, reach: "30 mi" })).state, "held");
  await hold("Everyone must leave");
  await open(page, "Alerts");
  await shows(region(page, "Waiting for approval"), "Everyone must leave");
  await region(page, "In force").getByRole("link", { name: "EVACUATION ORDER" }).click();
  await shows(region(page, "Version 4 stays in force"), "EVACUATION ORDER");

  await link(page, "Update").click();
  await shows(main, "You are changing version 4, which is in force");
  assert.match(await field(page, "Headline").inputValue(), /^EVACUATION ORDER/);
  await link(page, "‹ Back").click();

  for (const [action, verb] of [
    ["Approve…", "Approve and send"],
    ["Reject…", "Reject it"],
  ] as const) {
    await button(page, action).click();
    await hold(`Changed behind ${verb}`);
    await isRefused(page, verb);
    await shows(page.getByRole("heading", { level: 1 }), `Changed behind ${verb}`);
  }
  await button(page, "Cancel alert…").click();
  await shows(dialog, /EVACUATION ORDER.*This ends the warning that is in force/);
  await confirm(page, "Go back");
  await button(page, "Reject…").click();
  await confirm(page, "Reject it");
  await shows(page.locator(".summary"), /Sent.*version 4/);
  assert.equal((await asAdmin<Progress>(page, "GET", "")).in_force, 4);
}

async function cancelling(page: Page): Promise<void> {
  const dialog = page.getByRole("dialog");
  await button(page, "Cancel alert…").click();
  assert.ok(await button(dialog, "Send the cancellation").isDisabled(), "no reason is assumed");
  await field(dialog, "It is over, with no all-clear").check();
  const { version } = await update(page, { short_text: "Leave at once" });
  await isRefused(page, "Send the cancellation");
  await shows(page.locator(".summary"), `version ${version}`);

  await button(page, "Cancel alert…").click();
  await field(dialog, "Another alert replaces it").check();
  assert.ok(await button(dialog, "Send the cancellation").isDisabled(), "it must say which");
  await field(dialog, "The alert that takes its place").selectOption("ridge");
  await confirm(page, "Send the cancellation");
  await shows(page.getByRole("heading", { level: 1 }), "Replaced by a later message");
}

/** An alert for a place where nobody lives is in trouble. */
async function failing(page: Page): Promise<void> {
  const alert = { id: "desert", hazard: "fire", headline: "Far away", include_unjudged: true };
  await asAdmin(page, "POST", "", { ...alert, area: { lat: 25, lon: 10, radius: "1 km" } }, "");
  await open(page, "Alerts");
  const item = region(page, "In force").getByRole("link", { name: alert.headline });
  await shows(item.locator(".tag.bad"), "Sent, in trouble");
  await item.click();
  await shows(page.locator(".notice.bad"), "Nobody is in its audience");
  await shows(region(page, "People"), /Unreached\s*0/);
  assert.equal(await page.locator(".summary .tag.good").count(), 0);

  await link(page, "Update").click();
  await field(page, "What people should do").fill("Stay away.");
  await button(page, "Review and send…").click();
  await confirm(page, "Send now");
  const kept = await asAdmin<Alert>(page, "GET", "/content", undefined, "/desert");
  assert.deepEqual([kept.instruction, kept.include_unjudged], ["Stay away.", true]);
}

await inBrowser(DESKTOP, async (page) => {
  await signIn(page, given("SENDER"));
  await page.getByRole("main").getByRole("link", { name: "EVACUATION ORDER" }).click();
  await updating(page);
  await deciding(page);
  await cancelling(page);
  await failing(page);
});

/** A sender draws an area, warns it, corrects and cancels the warning, and sends a unit. */

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import {
  button,
  confirm,
  counts,
  DESKTOP,
  field,
  given,
  inBrowser,
  link,
  open,
  region,
  shows,
  signIn,
  why,
} from "./browser";

const HEADLINE = given("HEADLINE");

function north(miles: number): string {
  return `${33.64 + miles / 68.92}, -117.84`;
}

/** Where on the screen the map puts a point that is typed in. */
async function pixelOf(page: Page, place: string): Promise<{ x: number; y: number }> {
  const [input, mark] = [field(page, "Click the map, or type"), page.locator(".pin.corner")];
  await input.fill(place);
  await mark.waitFor({ state: "attached" });
  const { x, y } = await mark.evaluate(
    (element) => element.getBoundingClientRect().toJSON() as DOMRect,
  );
  await input.clear();
  await mark.waitFor({ state: "detached" });
  return { x, y };
}

async function warn(page: Page): Promise<void> {
  const [footer, dialog] = [page.locator(".screen > footer"), page.getByRole("dialog")];
  await shows(page.getByRole("main"), "No alerts yet");
  // The map has gone to the town once its scale is one of a few kilometres.
  await shows(page.locator(".leaflet-control-scale-line"), /^\d\d? km$/);
  await link(page, "New alert").click();
  await field(page, "Live alert").check();
  await field(page, "Hazard").selectOption("flooding");

  const [bottom, top] = [await pixelOf(page, north(0)), await pixelOf(page, north(6))];
  await field(page, "Polygon").check();
  await page.locator(".leaflet-container.picking").waitFor();
  const corners = [
    [-40, bottom.y],
    [40, bottom.y],
    [40, top.y],
    [-40, top.y],
  ] as const;
  for (const [index, [across, y]] of corners.entries()) {
    await page.mouse.click(top.x + across, y);
    await shows(region(page, "Where"), `${index + 1} corner`);
  }
  await counts(footer, 3, 0, 0);
  await field(page, "Reach beyond it").fill("30 miles or so");
  await shows(footer.getByRole("alert"), /reach/i);
  await field(page, "Reach beyond it").fill("30 mi");
  await counts(footer, 4, 2, 1);
  await page.locator("path.ring.low").waitFor();

  assert.ok(await button(page, "Review and send…").isDisabled(), "it has no headline yet");
  await field(page, "Headline").fill(HEADLINE);
  await button(page, "Review and send…").click();
  await shows(dialog, "Send this live alert to 7 people?");
  await counts(dialog, 4, 2, 1);
  await shows(dialog, HEADLINE);
  assert.ok(await button(dialog, "Send now").isDisabled(), "a large audience takes a second step");
  await field(dialog, "Type 7 to confirm").fill("7");
  await confirm(page, "Send now");
}

async function watch(page: Page): Promise<void> {
  await shows(page.getByRole("heading", { level: 1 }), HEADLINE);
  await shows(page.getByRole("group", { name: "city" }), /High4 of 4.*Medium2 of 2.*Low1 of 1/);
  await why(page, "at-20", /Told.*In the medium tier/);
  await why(page, "at-45", /Not told.*beyond its reach/);
  await open(page, "Alerts");
  await page.getByRole("main").getByRole("link", { name: HEADLINE }).click();

  await link(page, "Update").click();
  await field(page, "What people should do").fill("Go to higher ground.");
  await button(page, "Review and send…").click();
  await field(page, "Type 7 to confirm").fill("7");
  await confirm(page, "Send now");
  await shows(page.locator(".summary"), /Sent.*version 2/);

  await button(page, "Cancel alert…").click();
  await field(page, "The danger has passed").check();
  await confirm(page, "Send the cancellation");
  await shows(region(page, "Delivery of the cancellation"), /4 of 4.*2 of 2.*1 of 1/);
}

async function sendUnit(page: Page): Promise<void> {
  await open(page, "Incidents");
  await link(page, "New incident").click();
  await field(page, "Click the map, or type").fill(north(-40));
  await button(page, "One more ambulance").click();
  await field(page, "What has happened").fill(HEADLINE);
  await shows(region(page, "Ranking"), /medic-1.*Chosen.*traffic.*fatigue.*rating.*medic-2/);
  await button(page, "Call 1 × ambulance").click();

  const unit = (id: string) => region(page, "Units called").getByRole("group", { name: id });
  await button(unit("medic-1"), "Mark accepted").click();
  await shows(page.locator(".pin.unit > span"), "medic-1 · Accepted");
  await shows(page.locator(".pin.scene > a"), HEADLINE);
  await button(page, "Assign medic-2").click();
  await shows(unit("medic-2"), /Offered(?!.*not been confirmed)/);
  await button(unit("medic-2"), "Release").click();
  await shows(unit("medic-2"), "Released");
  assert.equal(await page.locator("body script, body img[onerror]").count(), 0);

  await button(page, "Close incident…").click();
  await confirm(page, "Close incident");
  await shows(page.locator(".summary"), "Closed");
}

await inBrowser(DESKTOP, async (page) => {
  await signIn(page, given("SENDER"));
  await warn(page);
  await watch(page);
  await sendUnit(page);
});

/** Each neighbour's state, and the units on loan. One borrowed unit has the id of one of ours. */

import assert from "node:assert/strict";
import {
  accessible,
  button,
  confirm,
  DESKTOP,
  given,
  inBrowser,
  link,
  open,
  region,
  shows,
  signIn,
} from "./browser";

await inBrowser(DESKTOP, async (page, another) => {
  await signIn(page, given("ADMIN"));
  await link(page, "▲ 1 fault").click();
  await shows(region(page, "Neighbours").getByRole("group", { name: "orange" }), "Down");
  await link(page, /shared with tustin/).click();
  await shows(region(page, "orange"), /Never heard.*Nothing has come from it/);
  const tustin = region(page, "tustin");
  await shows(tustin, "Working");
  await shows(tustin.getByRole("group", { name: "m1, borrowed from tustin" }), "Offered");
  const lent = tustin.getByRole("group", { name: "e1, lent to tustin" });
  await button(lent, "Recall…").waitFor();
  await shows(region(page, "Set aside").getByRole("row"), /signed/);
  await accessible(page, "neighbours");

  const viewer = await another();
  await signIn(viewer, given("VIEWER"));
  await open(viewer, "Incidents");
  await link(viewer, "Neighbours").click();
  await shows(region(viewer, "tustin"), "lent to tustin");
  await shows(region(viewer, "Set aside"), "An admin can see why");
  assert.equal(await button(viewer, "Recall…").count(), 0);
  await viewer.close();

  await open(page, "Incidents");
  await link(page, /<b>Blaze<\/b>.*Lent to tustin/).waitFor();
  await link(page, /Crash.*Aid from tustin/).click();
  const borrowed = page.getByRole("group", { name: "m1 of tustin", exact: true });
  await shows(borrowed, /Offered.*Borrowed from tustin/);
  assert.deepEqual(await borrowed.getByRole("button").allInnerTexts(), ["Release…"]);
  await button(page.getByRole("group", { name: "m1", exact: true }), "Mark accepted").waitFor();
  await accessible(page, "borrowed");
  await button(borrowed, "Release…").click();
  await confirm(page, "Release");
  await shows(borrowed, "Released");

  await open(page, "Incidents");
  await link(page, /Lent to tustin/).click();
  await button(page, "Recall…").waitFor();
  assert.equal(await button(page, "Close incident…").count(), 0);
  await accessible(page, "lent");
  await button(page, "Recall…").click();
  await accessible(page, "recall");
  await confirm(page, "Recall");
  await shows(page.getByRole("group", { name: "e1", exact: true }), "Released");
});

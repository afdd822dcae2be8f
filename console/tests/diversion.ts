/** A sender diverts a unit as suggested, and follows it to a hospital. */

import assert from "node:assert/strict";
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

await inBrowser(DESKTOP, async (page) => {
  await signIn(page, given("SENDER"));
  await open(page, "Incidents");
  await link(page.getByRole("main"), /^arrest.*Diversion suggested/).click();
  const suggestion = page.getByRole("group", { name: "Diversion of medic-1" });
  await shows(suggestion, /to ankle.*by straight line.*sooner than medic-2/);
  const asked = page.waitForRequest("**/divert");
  await button(suggestion, "Divert medic-1").click();
  assert.ok((await asked).headers()["if-match"]);

  const medic = region(page, "Units called").getByRole("group", { name: "medic-1" });
  await shows(medic, "Diverted from ankle");
  await button(medic, "Mark accepted").click();
  await button(medic, "Mark arrived").click();
  await button(medic, "Mark transporting…").click();
  await shows(field(page, "Destination"), /Not given.*clinic.*<b>General<\/b>/);
  await field(page, "Destination").selectOption("general");
  await confirm(page, "Mark transporting");
  await shows(medic, /Destinationgeneral.*Due there\d/);
  await button(medic, "Mark at destination").click();
  await shows(medic, /Arrived there\d/);

  await link(medic, "ankle").click();
  await shows(medic, /Released.*Diverted to arrest/);
});

/** An incident in an operator's words. */

import type { Assignment, Incident, IncidentDetails } from "../api/types";
import type { InWords } from "../ui/Conflict";
import { label } from "../ui/format";

export type Needs = Incident["needs"];

const LONGEST_TITLE = 70;

/** As "2 × ambulance, 1 × engine". */
export function inUnits(needs: Needs): string {
  const wanted = Object.entries(needs).filter(([, units]) => units > 0);
  return wanted.map(([service, units]) => `${units} × ${service}`).join(", ");
}

/** Its nature, or the start of a long one. */
export function titleOf({ id, nature }: Incident): string {
  const letters = [...(nature || id)];
  const isLong = letters.length > LONGEST_TITLE;
  return letters.slice(0, LONGEST_TITLE).join("").trimEnd() + (isLong ? "…" : "");
}

/** What a unit of this service must be able to do. */
export function capabilitiesOf({ capabilities }: IncidentDetails, service: string): string[] {
  return Array.isArray(capabilities) ? capabilities : (capabilities[service] ?? []);
}

/** The names in text such as `als, pediatric`. */
export function readNames(text = ""): string[] {
  return text.split(",").flatMap((name) => name.trim().toLowerCase() || []);
}

/** A borrowed unit may have the same id as one of ours. */
export function nameOf({ unit, agency }: Assignment): string {
  return agency ? `${unit} of ${agency}` : unit;
}

export function holdsUnit({ state }: Assignment): boolean {
  return isEnRoute(state) || state === "arrived" || state === "transporting";
}

export function meetsNeed(assignment: Assignment): boolean {
  return holdsUnit(assignment) || assignment.state === "cleared";
}

export function isEnRoute(state: string): boolean {
  return state === "offered" || state === "accepted";
}

/** What is missing, and is not even proposed. */
export function unfilled({ shortfall, proposals }: Incident): Needs {
  const left = Object.entries(shortfall).map(([service, units]): [string, number] => [
    service,
    units - proposals.filter((one) => one.service === service).length,
  ]);
  return Object.fromEntries(left.filter(([, units]) => units > 0));
}

/** All that an operator can correct. Two that read the same here are the same. */
export function detailsInWords(details: IncidentDetails): InWords {
  const { nature, address, notes, at, priority, needs, received_at } = details;
  const needed = Object.keys(needs).sort();
  const able = needed.flatMap((service) => {
    const names = capabilitiesOf(details, service);
    return names.length ? `${service}: ${names.join(", ")}` : [];
  });
  return {
    "What has happened": nature,
    Address: address,
    Notes: notes,
    Place: `${at.lat}, ${at.lon}`,
    Priority: String(priority),
    Needs: needed.map((service) => `${needs[service]} × ${service}`).join(", "),
    Capabilities: able.join("; "),
    "Call received": received_at && new Date(received_at).toLocaleString(),
  };
}

export function stateInWords({ state, destination, destination_at }: Assignment): string {
  const where = destination_at ? `, at ${destination ?? "its destination"}` : "";
  return label(state) + (where || (destination ? ` to ${destination}` : ""));
}

/** Each unit's state, or only that of the unit with this name. */
export function unitsInWords({ assignments }: Incident, name?: string): InWords {
  const shown = assignments.filter((one) => name === undefined || nameOf(one) === name);
  return Object.fromEntries(shown.map((one) => [`Unit ${nameOf(one)}`, stateInWords(one)]));
}

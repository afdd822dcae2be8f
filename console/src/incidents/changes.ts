/** Changing an incident, but only as the operator saw it. */

import { change, getTagged, path, type Tagged } from "../api/client";
import { isConflict, Problem } from "../api/problem";
import type { Incident } from "../api/types";
import { differences, type InWords } from "../ui/Conflict";
import { detailsInWords, meetsNeed, nameOf } from "./words";

const MOST_TRIES = 5;

/** A refusal because of someone else's change, with the incident as it is `now`. */
export class Overtaken extends Problem {
  constructor(
    changed: string[],
    readonly now: Tagged<Incident>,
  ) {
    super(`Nothing was done, because this has changed. ${changed.join(" ")}`, 412);
  }
}

export interface Change {
  method?: "POST" | "PATCH";
  /** Below the incident's own. */
  route?: string;
  body?: object;
  /** The parts of the incident that the operator's decision rests on. */
  restsOn: (incident: Incident) => InWords;
}

/** What a decision to send another unit rests on. */
export function whoIsSent(incident: Incident): InWords {
  const sent = incident.assignments.filter(meetsNeed).map(nameOf);
  const { Place, Priority, Needs, Capabilities } = detailsInWords(incident);
  return { Place, Priority, Needs, Capabilities, "Units sent": sent.join(", ") };
}

/**
 * Every try carries `If-Match`. An incident's tag moves with each crew's answer, so a change is
 * tried again under the new tag while what it rests on is as it was `seen`.
 */
export async function changeIncident(
  seen: Tagged<Incident>,
  { method = "POST", route, body = {}, restsOn }: Change,
): Promise<Incident> {
  const own = path`incidents/${seen.id}`;
  let basis = seen;
  for (let tries = 1; ; tries++) {
    try {
      return await change<Incident>(basis, method, route ? `${own}/${route}` : own, body);
    } catch (error) {
      if (!isConflict(error) || tries === MOST_TRIES) throw error;
    }
    basis = await getTagged<Incident>(own);
    const [before, after] = [restsOn(seen), restsOn(basis)];
    const changed = differences(before, after).map(
      (name) => `${name}: was ${before[name] || "none"}, is now ${after[name] || "none"}.`,
    );
    if (changed.length) throw new Overtaken(changed, basis);
  }
}

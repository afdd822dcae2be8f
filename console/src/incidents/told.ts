/** Whether a crew knows what the incident's record says of it. */

import type { Assignment } from "../api/types";
import { label } from "../ui/format";

/** A message is forgotten after a day or more, so until then none means that none was sent. */
const REMEMBERED_MS = 24 * 3600_000;

const CAUSES = {
  pending: "no broker has confirmed it yet",
  unrouted: "nobody listens at the unit's address",
  refused: "the broker refused it",
  withdrawn: "no broker confirmed it in time",
  missed: "no broker confirmed it in time",
  none: "no broker can reach the unit",
};

export interface Untold {
  /** Stands in place of the assignment's state, which alone would mislead. */
  tag: string;
  text: string;
  tone: "warn" | "bad";
  /** Whether an operator should get on the radio. */
  needsCall: boolean;
}

export function untold(assignment: Assignment): Untold | undefined {
  const { state, delivery, offer_delivery, offered_at } = assignment;
  // Its own agency tells a borrowed unit.
  if (assignment.agency) return;
  const last = delivery ?? (Date.now() - Date.parse(offered_at) < REMEMBERED_MS && "none");
  const offer = offer_delivery ?? (last === "none" && last);
  if (state === "timed-out" && offer && offer !== "confirmed") {
    const text = `The crew did not get the offer: ${CAUSES[offer]}.`;
    return { tag: "Offer not delivered", text, tone: "bad", needsCall: false };
  }
  // A crew that declined or cleared has said so itself.
  if (!last || last === "confirmed" || state === "declined" || state === "cleared") return;
  const [tone, yet] = last === "pending" ? (["warn", " yet"] as const) : (["bad", ""] as const);
  const say = (tag: string, what: string, advice: string): Untold => ({
    tag: tag + yet,
    text: `${what} has not been delivered: ${CAUSES[last]}. ${advice}`,
    tone,
    needsCall: true,
  });
  if (state === "offered") return say("Offered, not told", "The offer", "Call the crew by radio.");
  if (state === "released" || state === "timed-out") {
    const tag = state === "released" ? "Released, not told" : "Timed out, not told";
    return say(tag, "The stand-down", "The crew may still be going. Stop it by radio.");
  }
  const tag = `${label(state)}, not updated`;
  return say(tag, "Its last message", "Give the crew the details by radio.");
}

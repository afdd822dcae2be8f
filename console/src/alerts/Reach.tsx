/** Whether an alert has done its job: its state, its trouble, and the people whom it has reached. */

import type { JSX } from "preact";
import type { Progress } from "../api/types";
import { count, label } from "../ui/format";
import { Facts, Group, Said, State } from "../ui/parts";

/** "Sent" says only that nothing is left to send, so it must not be green when that has failed. */
export function AlertState({ alert: { state, trouble } }: { alert: Progress }): JSX.Element {
  // A held version carries the trouble of the one in force, which has a tag of its own.
  if (trouble.length === 0 || state === "held") return <State is={state} />;
  return <span class="tag bad">{label(state)}, in trouble</span>;
}

export function Trouble({ alert }: { alert: Progress }): JSX.Element {
  return (
    <>
      {alert.trouble.map((sentence, index) => (
        <p class="notice bad" key={index}>
          <Said text={sentence} />
        </p>
      ))}
    </>
  );
}

export function PeopleCounts({ alert: { people, awaiting } }: { alert: Progress }): JSX.Element {
  const waiting = awaiting > 0 ? `, with ${count(awaiting)} still on the way` : "";
  return (
    <Group title="People">
      <Facts
        of={{
          Reached: count(people.reached),
          "Handed over": count(people.handed_over),
          Unreached: count(people.unreached) + waiting,
          Safe: count(people.safe),
          "Need help": count(people.help),
        }}
      />
      <small>
        Reached means that a receipt or a reply came. Handed over means only that a broker which
        gives no receipts took the message.
      </small>
    </Group>
  );
}

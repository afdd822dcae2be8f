/** The units that an incident could have, and why it got those that it has. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path, query, type Tagged } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import type { Incident, PastChoices, Rankings, Unit } from "../api/types";
import { Button } from "../ui/Button";
import { time } from "../ui/format";
import { Field, Form } from "../ui/forms";
import { Pager } from "../ui/Pager";
import { Awaiting, Failure, Group, Warnings } from "../ui/parts";
import { changeIncident, whoIsSent } from "./changes";
import type { Diverting } from "./Diversions";
import { Ranking } from "./Ranking";
import { holdsUnit, isEnRoute } from "./words";

const CHOICES_ON_A_PAGE = 10;

interface Props {
  incident: Tagged<Incident>;
  fleet?: Unit[];
  mayAct: boolean;
  onDivert: (diverting: Diverting) => void;
}

export function NextBest({ incident, fleet, mayAct, onDivert }: Props): JSX.Element {
  const ranking = useGet<Rankings>(path`incidents/${incident.id}/candidates`, 3000);
  const { busy, error, run } = useAction();
  const [warnings, setWarnings] = useState<string[]>([]);
  const [typed, setTyped] = useState("");
  const assign = (unit: string): void =>
    run(async () => {
      if (incident.assignments.some((one) => !one.agency && one.unit === unit && holdsUnit(one))) {
        throw new Error(`\`${unit}\` is on this incident already.`);
      }
      const route = path`units/${unit}/assign`;
      setWarnings((await changeIncident(incident, { route, restsOn: whoIsSent })).warnings ?? []);
      setTyped("");
    });
  const action = (id: string, isEligible: boolean): JSX.Element | undefined => {
    if (isEligible) {
      return (
        <Button aria-label={`Assign ${id}`} busy={busy} onPress={() => assign(id)}>
          Assign
        </Button>
      );
    }
    const { state = "", service = "", incident: from } = fleet?.find((one) => one.id === id) ?? {};
    if (incident.drill || !from || from === incident.id || !isEnRoute(state)) return;
    const divert = (): void => onDivert({ seen: incident, unit: id, service, from });
    return (
      <Button aria-label={`Divert ${id} by hand…`} onPress={divert}>
        Divert…
      </Button>
    );
  };
  return (
    <Group title="Next best">
      <Awaiting what={ranking} />
      {ranking.data?.choices.map((choice) => (
        <Ranking
          key={choice.service}
          choice={{ ...choice, chosen: [] }}
          action={mayAct ? action : undefined}
        />
      ))}
      {mayAct && (
        <Form class="row" onSubmit={() => assign(typed.trim())}>
          <Field label="Any other free unit, by id" value={typed} onValue={setTyped} />
          <Button busy={busy} off={!typed.trim()}>
            Assign
          </Button>
        </Form>
      )}
      {/* The button that was pressed may be far up a long ranking. */}
      <div class="outcome">
        <Failure error={error} />
        <Warnings of={warnings} />
      </div>
    </Group>
  );
}

const HOW = {
  auto: "Chosen by Hailer",
  again: "Asked again",
  proposed: "Proposed",
  confirmed: "Confirmed by an operator",
  "by-hand": "Assigned by hand",
  diverted: "Diverted",
  borrowed: "Borrowed",
  preview: "Preview",
};

export function History({ id }: { id: string }): JSX.Element {
  const [isShown, setShown] = useState(false);
  const [trail, setTrail] = useState<string[]>([]);
  const paging = query({ order: "newest", limit: CHOICES_ON_A_PAGE, after: trail.at(-1) });
  const page = useGet<PastChoices>(isShown ? path`incidents/${id}/choices` + paging : null, 2000);
  return (
    <details onToggle={(event) => setShown(event.currentTarget.open)}>
      <summary>Why these units were chosen</summary>
      <div class="group">
        <Awaiting what={page} />
        {page.data?.choices.map((choice) => (
          <Ranking
            key={`${choice.at} ${choice.service} ${choice.how}`}
            choice={choice}
            heading={`${HOW[choice.how]}, ${time(choice.at)}`}
          />
        ))}
        <Pager trail={trail} next={page.pending ? null : page.data?.next} onTrail={setTrail} />
      </div>
    </details>
  );
}

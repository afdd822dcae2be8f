/** One incident: who is going, who could, and why. */

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { path, type Tagged } from "../api/client";
import { useTagged } from "../api/hooks";
import { drafts } from "../api/token";
import type { Incident } from "../api/types";
import { to } from "../router";
import { useSession } from "../session";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { place, time } from "../ui/format";
import { Awaiting, Facts, Failure, Group, Screen, State } from "../ui/parts";
import { changeIncident, Overtaken } from "./changes";
import { ConfirmDiversion, Suggested, type Diverting } from "./Diversions";
import { correctionDraft } from "./form";
import { useFitTo, useFleet } from "./marks";
import { History, NextBest } from "./NextBest";
import { untold } from "./told";
import { PatientAboard, UnitCard } from "./UnitCard";
import { Proposals, Shortfall } from "./Wanting";
import {
  detailsInWords,
  holdsUnit,
  inUnits,
  nameOf,
  stateInWords,
  titleOf,
  unitsInWords,
} from "./words";

export function IncidentPage({ id }: { id: string }): JSX.Element {
  const { maySend } = useSession();
  const polled = useTagged<Incident>(path`incidents/${id}`, 1000);
  const incident = polled.data;
  const fleet = useFleet(useMemo(() => incident && [incident], [incident])).data;
  useFitTo(incident, fleet);
  const [closing, setClosing] = useState<Tagged<Incident>>();
  const [diverting, setDiverting] = useState<Diverting>();
  if (!incident) {
    return (
      <Screen title="Incident" back={["incidents"]}>
        <Awaiting what={polled} />
      </Screen>
    );
  }

  const isOpen = incident.state === "open";
  const mayAct = isOpen && !incident.for_agency && maySend(incident.drill);
  const footer = mayAct && (
    <div class="row">
      <a class="button" href={to("incidents", id, "correct")}>
        {drafts.get(correctionDraft(id)) ? "Go on correcting" : "Correct"}
      </a>
      <Button onPress={() => setClosing(incident)}>Close incident…</Button>
    </div>
  );
  return (
    <Screen
      title={titleOf(incident)}
      back={["incidents"]}
      drill={isOpen || incident.drill ? incident.drill : undefined}
      footer={footer}
    >
      {incident.address && (
        <p class="address" dir="auto">
          {incident.address}
        </p>
      )}
      <p class="summary" role="status">
        <State is={incident.state} /> Priority {incident.priority} · {inUnits(incident.needs)} ·{" "}
        {time(incident.opened_at)} <UntoldTag incident={incident} /> <AidTags incident={incident} />
      </p>
      {incident.for_agency && (
        <p class="hint">
          This is a call of {incident.for_agency}, which corrects and closes it. The crew answers
          here.
        </p>
      )}
      <Failure error={polled.error} />
      {incident.diversions.map((diversion) => (
        <Suggested
          key={diversion.unit}
          diversion={diversion}
          onDivert={mayAct ? () => setDiverting({ ...diversion, seen: incident }) : undefined}
        />
      ))}
      <Proposals incident={incident} mayAct={mayAct} />
      <Shortfall incident={incident} fleet={fleet} />
      <Group title="Units called">
        {!incident.assignments.length && <p class="hint">None so far.</p>}
        {incident.assignments.map((assignment, index) => (
          <UnitCard
            key={index}
            {...{ incident, assignment }}
            goesOffDuty={
              !assignment.agency &&
              fleet?.find((unit) => unit.id === assignment.unit)?.off_duty_on_clearing
            }
          />
        ))}
      </Group>
      <Group title="Details">
        <Facts
          of={{
            "In full": titleOf(incident) !== incident.nature && incident.nature,
            Notes: incident.notes && <span class="notes">{incident.notes}</span>,
            Place: place(incident.at),
            Capabilities: detailsInWords(incident).Capabilities,
            "Call received": incident.received_at && time(incident.received_at),
            Closed: incident.closed_at && time(incident.closed_at),
            Alert: incident.alert && <a href={to("alerts", incident.alert)}>{incident.alert}</a>,
            Id: id,
          }}
        />
      </Group>
      {isOpen && !incident.for_agency && (
        <NextBest {...{ incident, fleet, mayAct }} onDivert={setDiverting} />
      )}
      <History id={id} />
      {diverting && <ConfirmDiversion {...diverting} onClose={() => setDiverting(undefined)} />}
      {closing && <ConfirmClosing seen={closing} onClose={() => setClosing(undefined)} />}
    </Screen>
  );
}

/** The crews that an operator should call by radio. */
export function UntoldTag({ incident }: { incident: Incident }): JSX.Element | null {
  const crews = incident.assignments.filter((one) => untold(one)?.needsCall);
  if (!crews.length) return null;
  const isLost = crews.some((one) => untold(one)?.tone === "bad");
  return (
    <span class={isLost ? "tag wraps bad" : "tag wraps warn"}>
      ▲ Not told{!isLost && " yet"}: {crews.map(({ unit }) => unit).join(", ")}
    </span>
  );
}

/** Whose call it is, or whose units it has, if not this agency's. */
export function AidTags({ incident }: { incident: Incident }): JSX.Element {
  const held = incident.assignments.filter(holdsUnit);
  const lenders = [...new Set(held.flatMap(({ agency }) => agency ?? []))];
  return (
    <>
      {incident.for_agency && <span class="tag wraps plain">Lent to {incident.for_agency}</span>}
      {lenders.length > 0 && <span class="tag wraps plain">Aid from {lenders.join(", ")}</span>}
      {held.some((one) => one.out_of_touch) && <span class="tag warn">▲ Out of touch</span>}
    </>
  );
}

function ConfirmClosing(props: { seen: Tagged<Incident>; onClose: () => void }): JSX.Element {
  const [seen, setSeen] = useState(props.seen);
  const still = seen.assignments.filter(holdsUnit);
  const restsOn = (one: Incident) => ({ ...detailsInWords(one), ...unitsInWords(one) });
  const close = () =>
    changeIncident(seen, { route: "close", restsOn }).catch((error: Error) => {
      if (error instanceof Overtaken) setSeen(error.now);
      throw error;
    });
  return (
    <Confirm
      title="Close this incident?"
      drill={seen.drill}
      verb="Close incident"
      onConfirm={close}
      onClose={props.onClose}
    >
      {still.map((one) => (
        <PatientAboard key={nameOf(one)} of={one} />
      ))}
      {still.length > 0 && (
        <p class="notice warn">
          This stands down {still.map((one) => `${nameOf(one)} (${stateInWords(one)})`).join(", ")}.
        </p>
      )}
      <p>It cannot be opened again.</p>
    </Confirm>
  );
}

/** One incident: who is going, who could, and why. */

import L from "leaflet";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { call, change, get, getTagged, path } from "../api/client";
import { useAction, useLoad } from "../api/hooks";
import type { Assignment, Diversion, Incident, Rankings } from "../api/types";
import { latLng, useFit } from "../map/hooks";
import { to } from "../router";
import { useSession } from "../session";
import { eta, label, place, time } from "../ui/format";
import { Confirm, Field, Form } from "../ui/forms";
import { Awaiting, Facts, Failure, Group, Screen, State, Warnings } from "../ui/parts";
import { inUnits } from "./IncidentList";
import { useFleet } from "./marks";
import { NeedFields } from "./NeedFields";
import { Ranking } from "./Ranking";
import { Transport } from "./Transport";

/** The answers that an operator can record for a crew, as heard by radio, in each state. */
const ANSWERS: Record<string, Record<string, string>> = {
  offered: { accept: "Mark accepted", decline: "Mark declined" },
  accepted: { arrive: "Mark arrived" },
  arrived: { transport: "Mark transporting…", clear: "Mark cleared" },
  transporting: { "arrive-destination": "Mark at destination", clear: "Mark cleared" },
};

export function IncidentPage({ id }: { id: string }): JSX.Element {
  const { maySend } = useSession();
  const polled = useLoad(id, () => getTagged<Incident>(path`incidents/${id}`), { everyMs: 1000 });
  const incident = polled.data;
  const isOpen = incident?.state === "open";
  const version = incident ? String(incident.version) : null;
  const choicesAt = (route: string) => () => get<Rankings>(path`incidents/${id}/${route}`);
  const ranking = useLoad(isOpen ? version : null, choicesAt("candidates"), { everyMs: 3000 });
  const history = useLoad(version, choicesAt("choices"));
  const fleet = useFleet(useMemo(() => incident && [incident], [incident]));
  useFit(incident && fleet.data && id, () => {
    const sent = (fleet.data ?? []).flatMap(({ at, incident }) =>
      at && incident === id ? latLng(at) : [],
    );
    return incident
      ? latLng(incident.at)
          .toBounds(8000)
          .extend(L.latLngBounds([latLng(incident.at), ...sent]))
      : L.latLngBounds([]);
  });
  const { error, run } = useAction();
  const [closing, setClosing] = useState(false);
  const [needs, setNeeds] = useState<Incident["needs"]>();
  const [byHand, setByHand] = useState("");
  const [leaving, setLeaving] = useState<Assignment>();
  const [warnings, setWarnings] = useState<string[]>([]);
  if (!incident) {
    return (
      <Screen title="Incident" back={["incidents"]}>
        <Awaiting what={polled} />
      </Screen>
    );
  }

  const mayAct = isOpen && maySend(incident.drill);
  // Only the answer to a change has warnings, so they are kept until the next change.
  const changed = (answer: Incident): void => {
    setWarnings(answer.warnings ?? []);
    polled.reload();
  };
  const post = (route: string, body = {}): Promise<void> =>
    call<Incident>("POST", path`incidents/${id}/` + route, body).then(changed);
  const act = (unit: string, verb: string): void => run(() => post(path`units/${unit}/${verb}`));
  const divert = (unit: string): void =>
    run(() =>
      change<Incident>(incident, "POST", path`incidents/${id}/units/${unit}/divert`, {}).then(
        changed,
      ),
    );
  const goingOff = fleet.data?.filter((unit) => unit.off_duty_on_clearing).map((unit) => unit.id);
  const proposed = incident.proposals.map((proposal) => proposal.unit);
  const footer = mayAct && (
    <>
      <Failure error={error} />
      <Warnings of={warnings} />
      <div class="row">
        <button onClick={() => setNeeds(incident.needs)}>Change needs…</button>
        <button onClick={() => setClosing(true)}>Close incident…</button>
      </div>
    </>
  );
  return (
    <Screen
      title={incident.nature ?? id}
      back={["incidents"]}
      drill={isOpen || incident.drill ? incident.drill : undefined}
      footer={footer}
    >
      <p class="summary" role="status">
        <State is={incident.state} /> Priority {incident.priority} · {inUnits(incident.needs)} ·{" "}
        {time(incident.opened_at)}
      </p>
      <Failure error={polled.error} />
      {incident.diversions.map((diversion) => (
        <Suggested
          key={diversion.unit}
          diversion={diversion}
          onDivert={mayAct ? divert : undefined}
        />
      ))}
      {proposed.length > 0 ? (
        <div class="notice warn">
          <p>Proposed, and not yet told: {proposed.join(", ")}.</p>
          {mayAct && (
            <button class="primary" onClick={() => run(() => post("confirm", { units: proposed }))}>
              Send them
            </button>
          )}
        </div>
      ) : (
        inUnits(incident.shortfall) && (
          <p class="notice bad">
            Short of {inUnits(incident.shortfall)}. The next to come free will be called.
          </p>
        )
      )}
      <Group title="Units called">
        {!incident.assignments.length && <p class="hint">None so far.</p>}
        {incident.assignments.map((assignment, index) => (
          <Called
            key={index}
            assignment={assignment}
            goesOffDuty={goingOff?.includes(assignment.unit)}
            act={
              mayAct
                ? (verb) =>
                    verb === "transport" ? setLeaving(assignment) : act(assignment.unit, verb)
                : undefined
            }
          />
        ))}
      </Group>
      {isOpen && (
        <Group title="Next best">
          <Awaiting what={ranking} />
          {ranking.data?.choices.map((choice) => (
            <Ranking
              key={choice.service}
              choice={choice}
              marked={false}
              onAssign={mayAct ? (unit) => act(unit, "assign") : undefined}
            />
          ))}
          {mayAct && (
            <Form class="row" onSubmit={() => act(byHand, "assign")}>
              <Field
                label="Any other free unit, by id"
                value={byHand}
                onValue={setByHand}
                required
              />
              <button>Assign</button>
            </Form>
          )}
        </Group>
      )}
      <Group title="Details">
        <Facts
          of={{
            Address: incident.address,
            Place: place(incident.at),
            Notes: incident.notes,
            Alert: incident.alert && <a href={to("alerts", incident.alert)}>{incident.alert}</a>,
            Id: id,
          }}
        />
        <details>
          <summary>Why these units were chosen</summary>
          <div class="group">
            <Awaiting what={history} />
            {history.data?.choices.map((choice, index) => (
              <Ranking
                key={index}
                choice={choice}
                heading={`${label(choice.how)}, ${time(choice.at)}`}
              />
            ))}
          </div>
        </details>
      </Group>
      {closing && (
        <Confirm
          title="Close this incident?"
          drill={incident.drill}
          verb="Close incident"
          onConfirm={() => post("close")}
          onClose={() => setClosing(false)}
        >
          <p>Every unit that is still on it is stood down. It cannot be opened again.</p>
        </Confirm>
      )}
      {leaving && (
        <Transport
          incident={incident}
          assignment={leaving}
          onConfirm={(destination) => post(path`units/${leaving.unit}/transport`, { destination })}
          onClose={() => setLeaving(undefined)}
        />
      )}
      {needs && (
        <Confirm
          title="Change what it needs"
          drill={incident.drill}
          verb="Change needs"
          ready={!!inUnits(needs)}
          onConfirm={() => call<Incident>("PATCH", path`incidents/${id}`, { needs }).then(changed)}
          onClose={() => setNeeds(undefined)}
        >
          <NeedFields needs={needs} onNeeds={setNeeds} />
          <p class="hint">More units are called at once. Those no longer needed are stood down.</p>
        </Confirm>
      )}
    </Screen>
  );
}

function IncidentLink({ id }: { id: string }): JSX.Element {
  return <a href={to("incidents", id)}>{id}</a>;
}

function Suggested({
  diversion,
  onDivert,
}: {
  diversion: Diversion;
  onDivert?: (unit: string) => void;
}): JSX.Element {
  const { unit, from, eta_s, eta_source, in_place_of, sooner_s } = diversion;
  return (
    <div class="notice warn" role="group" aria-label={`Diversion of ${unit}`}>
      <p>
        <b>{unit}</b>{" "}
        {from === null ? (
          "is free"
        ) : (
          <>
            is on its way to <IncidentLink id={from} />, which is less urgent
          </>
        )}
        . It could be here in {eta(eta_s, eta_source)}
        {in_place_of &&
          (sooner_s === null
            ? `, in place of ${in_place_of}`
            : `, ${eta(sooner_s)} sooner than ${in_place_of}, which would then not go`)}
        .
      </p>
      {onDivert && (
        <button class="primary" onClick={() => onDivert(unit)}>
          Divert {unit}
        </button>
      )}
    </div>
  );
}

function Called({
  assignment,
  goesOffDuty,
  act,
}: {
  assignment: Assignment;
  goesOffDuty?: boolean;
  act?: (verb: string) => void;
}): JSX.Element {
  const { unit, service, state, eta_s, eta_source, fitness, delivery } = assignment;
  const { diverted_from, diverted_to, destination, destination_due_at, destination_at } =
    assignment;
  const answers = ANSWERS[state];
  const isUntold = state === "offered" && delivery !== "confirmed";
  return (
    <div class={answers ? "card" : "card past"} role="group" aria-label={unit}>
      <h3>
        {unit} <State is={state} />
        <small>
          {label(service)}
          {eta_s !== null && ` · ETA ${eta(eta_s, eta_source)}`}
          {fitness !== null && ` · fitness ${fitness.toFixed(2)}`}
        </small>
      </h3>
      {isUntold && (
        <p class="hint">
          Its offer has not been confirmed by a broker{delivery ? ` (${delivery})` : ""}.
        </p>
      )}
      {diverted_from && (
        <p>
          Diverted from <IncidentLink id={diverted_from} />.
        </p>
      )}
      {diverted_to && (
        <p>
          Diverted to <IncidentLink id={diverted_to} />.
        </p>
      )}
      {(destination ?? destination_at) && (
        <Facts
          of={{
            Destination: destination,
            "Due there": destination_due_at && time(destination_due_at),
            "Arrived there": destination_at && time(destination_at),
          }}
        />
      )}
      {answers && goesOffDuty && <p class="hint">It goes off duty when it clears.</p>}
      {act && answers && (
        <div class="wrap">
          {Object.entries(answers)
            .filter(([verb]) => verb !== "arrive-destination" || !destination_at)
            .map(([verb, text]) => (
              <button key={verb} onClick={() => act(verb)}>
                {text}
              </button>
            ))}
          <button onClick={() => act("release")}>Release</button>
        </div>
      )}
    </div>
  );
}

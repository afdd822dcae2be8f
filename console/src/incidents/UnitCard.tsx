/** One unit on an incident, and the answers that an operator can record for it, as heard by radio. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path, query, type Tagged } from "../api/client";
import { useAction } from "../api/hooks";
import type { Assignment, Incident } from "../api/types";
import { Recall } from "../neighbours/Recall";
import { to } from "../router";
import { useSession } from "../session";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { eta, label, time } from "../ui/format";
import { Choices } from "../ui/forms";
import { Facts, Failure, State, Warnings } from "../ui/parts";
import { changeIncident } from "./changes";
import { untold } from "./told";
import { Transport } from "./Transport";
import { holdsUnit, nameOf, unitsInWords } from "./words";

/** Each answer keeps its place on the card, whatever the unit's state. */
const ANSWERS = [
  ["accept", "accepted"],
  ["arrive", "arrived"],
  ["transport", "transporting…"],
  ["decline", "declined…"],
  ["arrive-destination", "at destination…"],
  ["clear", "cleared…"],
] as const;

type Verb = (typeof ANSWERS)[number][0] | "release" | "rate";

function allowed({ state, destination_at, ended_at, answer_by }: Assignment): Verb[] {
  if (state === "offered") return ["accept", "arrive", "decline"];
  if (state === "accepted") return ["arrive", "decline", "clear"];
  if (state === "arrived" || state === "transporting") {
    return destination_at ? ["clear"] : ["transport", "arrive-destination", "clear"];
  }
  // An offer that was given up early can be answered for as long as it would have stood.
  const deadline = Date.parse(answer_by);
  const stands = Math.max(Date.now(), Date.parse(ended_at ?? answer_by)) < deadline;
  return state === "timed-out" && stands ? ["accept", "arrive"] : [];
}

/** The steps that take a unit off the incident: the button that confirms, and what follows. */
const ENDINGS: Partial<Record<Verb, [verb: string, outcome: string]>> = {
  decline: ["Mark declined", "It is stood down, and the next best is asked if one is needed."],
  clear: ["Mark cleared", "It has finished here, and is free for other calls."],
  release: ["Release", "It is stood down, and the next best is asked if one is needed."],
};

export function IncidentLink({ id }: { id: string }): JSX.Element {
  return <a href={to("incidents", id)}>{id}</a>;
}

interface Props {
  incident: Tagged<Incident>;
  assignment: Assignment;
  goesOffDuty?: boolean;
}

export function UnitCard({ incident, assignment, goesOffDuty }: Props): JSX.Element {
  const { unit, service, state, eta_s, eta_source, fitness, arrived_at, rating } = assignment;
  const { agency, out_of_touch, replaced_by, taken_back } = assignment;
  const [name, borrower] = [nameOf(assignment), incident.for_agency];
  const { busy, error, run, clear } = useAction();
  const [warnings, setWarnings] = useState<string[]>([]);
  const [asking, setAsking] = useState<Question>();
  const send = async (seen: Tagged<Incident>, verb: Verb, body?: object): Promise<void> => {
    const restsOn = (one: Incident) => unitsInWords(one, name);
    // One of our own may have the same id as a borrowed one.
    const own = verb === "release" && !agency ? "true" : undefined;
    const answer = await changeIncident(seen, {
      route: path`units/${unit}/${verb}` + query({ agency: agency ?? undefined, own }),
      body,
      restsOn,
    });
    setWarnings(answer.warnings ?? []);
  };
  const press = (verb: Verb): void => {
    clear();
    if (verb === "accept" || verb === "arrive") run(() => send(incident, verb));
    else setAsking({ verb, incident, assignment });
  };

  // A unit that was called back has two cards, and an action by its name goes to the later one.
  const isLatest = !incident.assignments
    .slice(incident.assignments.indexOf(assignment) + 1)
    .some((later) => nameOf(later) === name);
  const mayAct = useSession().maySend(incident.drill) && isLatest;
  // A borrowed unit answers to its own agency.
  const verbs = mayAct && !agency && incident.state === "open" ? allowed(assignment) : [];
  const isOn = holdsUnit(assignment);
  const mayRate =
    mayAct && !agency && (state === "cleared" || (state === "released" && arrived_at));
  const trouble = untold(assignment);
  const look = trouble?.needsCall ? `untold ${trouble.tone}` : isOn ? "" : "past";
  return (
    <div class={`card called ${look}`} role="group" aria-label={name}>
      <header>
        <div>
          <h3>
            {unit}{" "}
            {trouble ? (
              <span class={`tag ${trouble.tone}`}>▲ {trouble.tag}</span>
            ) : (
              <State is={state} />
            )}{" "}
            {agency && <span class="tag plain">Borrowed from {agency}</span>}
          </h3>
          <small>
            {label(service)}
            {eta_s !== null && ` · ETA ${eta(eta_s, eta_source)}`}
            {fitness !== null && ` · fitness ${fitness.toFixed(2)}`}
            {rating !== null && ` · rated ${rating}`}
          </small>
        </div>
        {mayAct && isOn && borrower && (
          <Recall {...{ unit, state }} incident={incident.id} agency={borrower} />
        )}
        {mayAct && isOn && !borrower && (
          <Button key="release" busy={busy} onPress={() => press("release")}>
            Release…
          </Button>
        )}
        {mayRate && (
          <Button key="rate" onPress={() => press("rate")}>
            Rate…
          </Button>
        )}
      </header>
      {verbs.length > 0 && (
        <div class="answers">
          {ANSWERS.map(([verb, text]) => (
            <Button key={verb} off={!verbs.includes(verb)} busy={busy} onPress={() => press(verb)}>
              <span>
                <small>Mark</small> {text}
              </span>
            </Button>
          ))}
        </div>
      )}
      <Failure error={error} />
      <Warnings of={warnings} />
      {trouble && <p class={trouble.needsCall ? "advice" : "hint"}>{trouble.text}</p>}
      {out_of_touch && (
        <p class="notice warn">
          <span>
            <b>{agency ?? borrower}</b> is out of touch, so this may be out of date. Telephone them.
          </span>
        </p>
      )}
      {taken_back && <p>{agency} took it back.</p>}
      {replaced_by && <p>A unit of {replaced_by} was sooner, and went in its place.</p>}
      <Journey of={assignment} />
      {isOn && goesOffDuty && <p class="hint">It goes off duty when it clears.</p>}
      {asking && (
        <Ask
          {...asking}
          onConfirm={(body) => send(asking.incident, asking.verb, body)}
          onClose={() => setAsking(undefined)}
        />
      )}
    </div>
  );
}

/** The warning before any step that takes a unit off the incident. */
export function PatientAboard({ of }: { of: Assignment }): JSX.Element | null {
  if (of.state !== "transporting" || of.destination_at) return null;
  return (
    <p class="notice bad">
      {nameOf(of)} has a patient aboard, and has not reached its destination.
    </p>
  );
}

function Journey({ of }: { of: Assignment }): JSX.Element {
  const { diverted_from, diverted_to, destination, destination_due_at, destination_at } = of;
  return (
    <>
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
            Destination: destination && <a href={to("facilities", destination)}>{destination}</a>,
            "Due there": holdsUnit(of) && destination_due_at && time(destination_due_at),
            "Arrived there": destination_at && time(destination_at),
          }}
        />
      )}
    </>
  );
}

/** A step that asks first, with the incident as it was when the button was pressed. */
interface Question {
  verb: Verb;
  incident: Tagged<Incident>;
  assignment: Assignment;
}

function Ask(
  props: Question & { onConfirm: (body?: object) => Promise<unknown>; onClose: () => void },
): JSX.Element {
  const { verb, incident, assignment, onConfirm, onClose } = props;
  const [unit, state] = [nameOf(assignment), assignment.state];
  const [rating, setRating] = useState(assignment.rating?.toString());
  const ending = ENDINGS[verb];
  if (ending) {
    return (
      <Confirm
        title={`${ending[0]}: ${unit}?`}
        drill={incident.drill}
        verb={ending[0]}
        onConfirm={() => onConfirm()}
        onClose={onClose}
      >
        <PatientAboard of={assignment} />
        <p>
          Its state is “{label(state)}”. {ending[1]}
        </p>
      </Confirm>
    );
  }
  if (verb === "rate") {
    return (
      <Confirm
        title={`Rate ${unit}`}
        verb="Save rating"
        whyNot={!rating && "Choose a rating."}
        onConfirm={() => onConfirm({ rating: Number(rating) })}
        onClose={onClose}
      >
        <Choices
          label="Rating"
          options={["1", "2", "3", "4", "5"].map((stars) => [stars, stars] as const)}
          value={rating}
          onValue={setRating}
        />
        <p class="hint">5 is the best. Ratings count in the choice of units for later calls.</p>
      </Confirm>
    );
  }
  return (
    <Transport
      {...{ incident, assignment, onClose }}
      hasArrived={verb === "arrive-destination"}
      onConfirm={(destination) => onConfirm({ destination })}
    />
  );
}

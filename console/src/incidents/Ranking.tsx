import type { JSX } from "preact";
import type { Choice } from "../api/types";
import { counted, distance, eta, label } from "../ui/format";
import { Said } from "../ui/parts";

interface Props {
  choice: Choice;
  heading?: string;
  /** Whether to mark the units that the choice fell on. */
  marked?: boolean;
  onAssign?: (unit: string) => void;
}

/** Why the times are not by road, although there is a router. */
export function NotByRoad({ because }: { because?: string | null }): JSX.Element | null {
  return because ? (
    <p class="notice warn">
      <Said text={`Times are by straight line: ${because}`} />
    </p>
  ) : null;
}

/** Units for one service, best first, with each part of their fitness. */
export function Ranking({ choice, heading, marked = true, onAssign }: Props): JSX.Element {
  const { service, candidates, chosen, passed_over } = choice;
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  return (
    <div class="card" role="group" aria-label={`Ranking of ${service}`}>
      <h3>
        {label(service)} {heading && <small>{heading}</small>}
      </h3>
      <NotByRoad because={choice.straight_line_because} />
      {!candidates.length && <p class="hint">No unit is eligible.</p>}
      {candidates.map(
        ({ unit, fitness, eta_s, eta_source, distance_m, traffic, fatigue, ranking }) => (
          <div class="candidate" key={unit}>
            <div>
              <p>
                <b>{unit}</b>{" "}
                {marked && chosen.includes(unit) && <span class="tag busy">Chosen</span>}
                <span>
                  ETA {eta(eta_s, eta_source)} · fitness <b>{fitness.toFixed(2)}</b>
                </span>
              </p>
              <small>
                {distance(distance_m)} · {traffic} traffic · fatigue {percent(fatigue)} · rating{" "}
                {percent(ranking)}
              </small>
            </div>
            {onAssign && (
              <button aria-label={`Assign ${unit}`} onClick={() => onAssign(unit)}>
                Assign
              </button>
            )}
          </div>
        ),
      )}
      {passed_over.length > 0 && (
        <details>
          <summary>{counted(passed_over.length, "unit")} passed over</summary>
          {passed_over.map(({ unit, reason }) => (
            <p key={unit}>
              <b>{unit}</b> <small>{label(reason)}</small>
            </p>
          ))}
        </details>
      )}
    </div>
  );
}

import type { ComponentChildren, JSX } from "preact";
import type { Choice } from "../api/types";
import { useSession } from "../session";
import { counted, distance, eta, label } from "../ui/format";
import { Said } from "../ui/parts";

interface Props {
  choice: Choice;
  heading?: string;
  /** What an operator can do with a unit, which is either a candidate or passed over. */
  action?: (unit: string, isEligible: boolean) => ComponentChildren;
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
export function Ranking({ choice, heading, action }: Props): JSX.Element {
  const { service, candidates, chosen, passed_over, bids = [] } = choice;
  const isLimited = useSession().me.scopes.length > 0;
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  // An operator can choose a unit that the rules pass over, and a token may not see a unit's rank.
  const unranked = chosen.filter((unit) => !candidates.some((one) => one.unit === unit));
  const chosenTag = <span class="tag busy">Chosen</span>;
  return (
    <div class="card" role="group" aria-label={`Ranking of ${service}`}>
      <h3>
        {label(service)} {heading && <small>{heading}</small>}
      </h3>
      <NotByRoad because={choice.straight_line_because} />
      {isLimited && <p class="hint">Units outside your scopes are not shown.</p>}
      {!isLimited && !candidates.length && !chosen.length && !bids.length && (
        <p class="hint">No unit {heading ? "was" : "is"} eligible.</p>
      )}
      {bids.map(({ agency, fitness, eta_s, taken }, index) => (
        <p key={index}>
          A unit of <b>{agency}</b> {taken && chosenTag} ETA {eta(eta_s)} · fitness{" "}
          <b>{fitness.toFixed(2)}</b>
        </p>
      ))}
      {unranked.map((unit) => (
        <p key={unit}>
          <b>{unit}</b> {chosenTag}
        </p>
      ))}
      {candidates.map(
        ({ unit, fitness, eta_s, eta_source, distance_m, traffic, fatigue, ranking }) => (
          <div class="candidate" key={unit}>
            <div>
              <p>
                <b>{unit}</b> {chosen.includes(unit) && chosenTag}
                <span>
                  ETA {eta(eta_s, eta_source)} · fitness <b>{fitness.toFixed(2)}</b>
                </span>
              </p>
              <small>
                {distance(distance_m)} · {traffic} traffic · fatigue {percent(fatigue)} · rating{" "}
                {percent(ranking)}
              </small>
            </div>
            {action?.(unit, true)}
          </div>
        ),
      )}
      {passed_over.length > 0 && (
        <details>
          <summary>{counted(passed_over.length, "unit")} passed over</summary>
          {passed_over.map(({ unit, reason, distance_m }) => (
            <div class="candidate" key={unit}>
              <div>
                <b>{unit}</b>{" "}
                <small>
                  {label(reason)}
                  {typeof distance_m === "number" && ` · ${distance(distance_m)}`}
                </small>
              </div>
              {action?.(unit, false)}
            </div>
          ))}
        </details>
      )}
    </div>
  );
}

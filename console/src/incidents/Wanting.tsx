/** What an incident still lacks: units that are proposed, and those that are missing. */

import type { JSX } from "preact";
import type { Tagged } from "../api/client";
import { useAction } from "../api/hooks";
import type { Incident, Unit } from "../api/types";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { Failure } from "../ui/parts";
import { changeIncident, whoIsSent } from "./changes";
import { useServices } from "./IncidentFields";
import { capabilitiesOf, unfilled } from "./words";

export function Proposals(props: { incident: Tagged<Incident>; mayAct: boolean }): JSX.Element {
  const { incident, mayAct } = props;
  const { busy, error, run } = useAction();
  const proposedBy = (one: Incident): string[] => one.proposals.map(({ unit }) => unit);
  const units = proposedBy(incident);
  const restsOn = (one: Incident) => ({ ...whoIsSent(one), Proposed: proposedBy(one).join(", ") });
  const confirm = (): void =>
    run(() => changeIncident(incident, { route: "confirm", body: { units }, restsOn }));
  return (
    <>
      {units.length > 0 && (
        <div class="notice warn">
          <p>Proposed, and not yet told: {units.join(", ")}.</p>
          {mayAct && (
            <Button class="primary wraps" busy={busy} onPress={confirm}>
              Send {units.join(", ")}
            </Button>
          )}
        </div>
      )}
      <Failure error={error} />
    </>
  );
}

/** What will come of a shortfall if nobody acts. */
function outlook(incident: Incident, service: string, fleet: Unit[], proposes: boolean): string {
  const had = incident.assignments.filter((one) => one.service === service && !one.agency);
  const coming = fleet.filter(
    (unit) =>
      unit.service === service &&
      unit.incident &&
      unit.on_duty &&
      !had.some((one) => one.unit === unit.id) &&
      capabilitiesOf(incident, service).every((name) => unit.capabilities.includes(name)),
  );
  const isAskedAgain = !proposes && had.some((one) => one.state === "timed-out");
  const again = isAskedAgain ? " A free unit that did not answer will be asked again." : "";
  if (!coming.length) {
    return `No suitable unit is due to come free.${again} Assign one by hand, or get help elsewhere.`;
  }
  return (
    `${counted(coming.length, "suitable unit is on another call", "suitable units are on other calls")}. ` +
    `One that comes free within reach is ${proposes ? "proposed" : "called"}, ` +
    `unless a call that is ahead of this one needs it.${again}`
  );
}

export function Shortfall({
  incident,
  fleet,
}: {
  incident: Incident;
  fleet?: Unit[];
}): JSX.Element {
  const services = useServices().data?.services;
  return (
    <>
      {Object.entries(unfilled(incident)).map(([service, units]) => {
        const mode = services?.find(({ name }) => name === service)?.mode;
        return (
          <p class="notice bad" key={service}>
            <b>
              Short of {units} × {service}.
            </b>{" "}
            {fleet && mode && outlook(incident, service, fleet, mode === "propose")}
          </p>
        );
      })}
    </>
  );
}

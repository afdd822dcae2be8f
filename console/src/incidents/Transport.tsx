import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path, query } from "../api/client";
import { useGet } from "../api/hooks";
import type { Assignment, Destinations, Incident } from "../api/types";
import { eta, label } from "../ui/format";
import { Confirm, Select } from "../ui/forms";
import { Awaiting } from "../ui/parts";
import { NotByRoad } from "./Ranking";

interface Props {
  incident: Incident;
  assignment: Assignment;
  onConfirm: (destination?: string) => Promise<unknown>;
  onClose: () => void;
}

/** Records that a unit leaves with a patient, and where for if that is known. */
export function Transport({ incident, assignment, onConfirm, onClose }: Props): JSX.Element {
  const { unit, service } = assignment;
  const ranked = useGet<Destinations>(
    path`incidents/${incident.id}/destinations` + query({ service }),
  );
  const [destination, setDestination] = useState("");
  const options = (ranked.data?.destinations ?? []).map(
    ({ id, name, eta_s, eta_source, capabilities }) =>
      [id, [name ?? id, eta(eta_s, eta_source), ...capabilities].join(" · ")] as const,
  );
  return (
    <Confirm
      title={`Where is ${unit} going?`}
      drill={incident.drill}
      verb="Mark transporting"
      onConfirm={() => onConfirm(destination || undefined)}
      onClose={onClose}
    >
      <Select
        label="Destination"
        options={[["", "Not given"], ...options]}
        value={destination}
        onValue={setDestination}
      />
      <Awaiting what={ranked} />
      <NotByRoad because={ranked.data?.straight_line_because} />
      {ranked.data?.passed_over.map(({ id, reason }) => (
        <p key={id}>
          <b>{id}</b> <small>{label(reason)}</small>
        </p>
      ))}
    </Confirm>
  );
}

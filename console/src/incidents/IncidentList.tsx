import L from "leaflet";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { query } from "../api/client";
import { useGet } from "../api/hooks";
import type { Incident, Incidents, Unit } from "../api/types";
import { latLng, useFit } from "../map/hooks";
import { to } from "../router";
import { useSession } from "../session";
import { count, label, place, time } from "../ui/format";
import { Choices } from "../ui/forms";
import { Pager } from "../ui/Pager";
import { Awaiting, Empty, Group, ModeTag, Screen, State, Table } from "../ui/parts";
import { AidTags, UntoldTag } from "./IncidentPage";
import { useFleet } from "./marks";
import { inUnits, titleOf, unfilled } from "./words";

export function IncidentList(): JSX.Element {
  const { maySend, status } = useSession();
  const [state, setState] = useState("open");
  const [trail, setTrail] = useState<string[]>([]);
  const order = state === "open" ? "urgent" : "newest";
  const page = useGet<Incidents>(`incidents${query({ state, order, after: trail.at(-1) })}`, 1500);
  const incidents = page.pending ? undefined : page.data?.incidents;
  const fleet = useFleet(state === "open" ? incidents : undefined);
  useFit(incidents && fleet.data && "fleet", () =>
    L.latLngBounds(
      [...(incidents ?? []), ...(fleet.data ?? [])].flatMap(({ at }) => (at ? latLng(at) : [])),
    ),
  );
  const action = maySend(true) && (
    <a class="button primary" href={to("new-incident")}>
      New incident
    </a>
  );
  const show = (state: string): void => {
    setState(state);
    setTrail([]);
  };
  return (
    <Screen title="Incidents" action={action}>
      <p class="wrap">
        <a href={to("facilities")}>Facilities</a>
        <a href={to("responses")}>Response times</a>
        {status.peers.length > 0 && <a href={to("neighbours")}>Neighbours</a>}
      </p>
      <Choices
        label="Which incidents"
        options={[
          ["open", "Open"],
          ["closed", "Closed"],
        ]}
        value={state}
        onValue={show}
      />
      <Awaiting what={{ ...page, data: incidents }} />
      {incidents?.length === 0 && (
        <Empty title={`No ${state} incidents`}>An incident is a place that needs units.</Empty>
      )}
      <div class="group">
        {incidents?.map((incident) => (
          <Item key={incident.id} incident={incident} />
        ))}
      </div>
      <Pager trail={trail} next={page.data?.next} onTrail={setTrail} byName={state === "open"} />
      <Group title="Units">
        <Awaiting what={fleet} />
        {fleet.data && <FleetTable units={fleet.data} />}
      </Group>
    </Screen>
  );
}

function Item({ incident }: { incident: Incident }): JSX.Element {
  const { id, address, at, drill, priority, needs, proposals, diversions, opened_at } = incident;
  const short = inUnits(unfilled(incident));
  return (
    <a class="item" href={to("incidents", id)}>
      <b dir="auto">{titleOf(incident)}</b>
      <p class="address" dir="auto">
        {address || place(at)}
      </p>
      <span>
        {drill && <ModeTag drill />}
        <span class={priority === 1 ? "tag first" : "tag plain"}>Priority {priority}</span>
        <UntoldTag incident={incident} />
        <AidTags incident={incident} />
        {short && <span class="tag wraps bad">Short of {short}</span>}
        {proposals.length > 0 && <State is="proposed" />}
        {diversions.length > 0 && <span class="tag warn">Diversion suggested</span>}
        <small>
          {inUnits(needs)} · {time(opened_at)}
        </small>
      </span>
    </a>
  );
}

function FleetTable({ units }: { units: Unit[] }): JSX.Element {
  if (!units.length)
    return <Empty title="No units">A subscriber with a service in the roster is a unit.</Empty>;
  const services = [...new Set(units.map((unit) => unit.service))].sort();
  return (
    <Table columns={["Service", "Free", "On a call", "Not available"]}>
      {services.map((service) => {
        const own = units.filter((unit) => unit.service === service);
        const free = own.filter((unit) => unit.state === "free").length;
        const busy = own.filter((unit) => unit.state !== "free" && unit.incident).length;
        return (
          <tr key={service}>
            <th>{label(service)}</th>
            <td>{count(free)}</td>
            <td>{count(busy)}</td>
            <td>{count(own.length - free - busy)}</td>
          </tr>
        );
      })}
    </Table>
  );
}

/** Units and incidents on the map. */

import L from "leaflet";
import { useCallback } from "preact/hooks";
import { getAll } from "../api/client";
import { useGet, useLoad, type Loaded } from "../api/hooks";
import type { Incident, Peers, Unit } from "../api/types";
import { latLng, pin, useFit, useLayers, useMap, useView } from "../map/hooks";
import { Captions } from "../map/labels";
import { to } from "../router";
import { useSession } from "../session";
import { label } from "../ui/format";
import { toneOf } from "../ui/parts";
import { titleOf } from "./words";

/** With more units in view than this, the idle ones are dots without names. */
const MOST_NAMED = 60;

function sceneMarks(captions: Captions, incidents: Incident[] = []): L.Layer[] {
  return incidents.map((incident) => {
    const { id, at, drill } = incident;
    const caption = `${drill ? "Drill: " : ""}${titleOf(incident)}`;
    const mark = pin(latLng(at), `scene ${drill ? "drill" : "live"}`, caption, to("incidents", id));
    return captions.place(mark.setZIndexOffset(1000));
  });
}

/** The whole fleet, kept on the map by state. A line joins each unit to its incident. */
export function useFleet(incidents: Incident[] | undefined): Loaded<Unit[]> {
  const map = useMap();
  const fleet = useLoad("units", () => getAll<Unit>("units", "units"), { everyMs: 1500 });
  const { box, zoom } = useView();
  const units = fleet.data;
  const hasPeers = useSession().status.peers.length > 0;
  const peers = useGet<Peers>(hasPeers ? "peers" : null, 3000).data?.peers;
  // Incidents are links, so they are not drawn afresh whenever a unit moves.
  useLayers(
    useCallback(() => sceneMarks(new Captions(map, zoom), incidents), [map, zoom, incidents]),
  );
  const draw = useCallback(() => {
    const captions = new Captions(map, zoom);
    sceneMarks(captions, incidents);
    const borrowed = (peers ?? []).flatMap(({ name, borrowed }) =>
      borrowed.map((loan) => ({ ...loan, id: `${loan.unit} of ${name}` })),
    );
    const shown = [...(units ?? []), ...borrowed]
      .flatMap((unit) => (unit.at ? [{ ...unit, at: latLng(unit.at) }] : []))
      .filter(({ at, incident }) => incident || box.contains(at))
      .sort((one, other) => Number(!one.incident) - Number(!other.incident));
    return shown.flatMap(({ id, state, at, incident }): L.Layer[] => {
      if (!incident && shown.length > MOST_NAMED) {
        return [
          L.circleMarker(at, { radius: 4, className: `dot ${toneOf(state)}`, interactive: false }),
        ];
      }
      const caption = state === "free" ? id : `${id} · ${label(state)}`;
      const mark = captions.place(pin(at, `unit ${toneOf(state)}`, caption));
      const scene = incidents?.find((one) => one.id === incident)?.at;
      const style = { className: "way", interactive: false };
      return scene ? [L.polyline([at, latLng(scene)], style), mark] : [mark];
    });
  }, [map, units, peers, incidents, box, zoom]);
  useLayers(draw);
  return fleet;
}

/** Moves the map, once, to an incident and the units that are on it. */
export function useFitTo(incident: Incident | undefined, fleet: Unit[] | undefined): void {
  const { streets, tiles } = useSession().settings;
  // With no streets, a close view would be empty.
  const [metres, maxZoom] = streets || tiles ? [1000, 16] : [8000, 14];
  const bounds = (): L.LatLngBounds => {
    const sent = fleet?.flatMap((one) => (one.incident === incident?.id && one.at) || []) ?? [];
    const scene = incident ? latLng(incident.at).toBounds(metres) : L.latLngBounds([]);
    return sent.reduce((all, at) => all.extend(latLng(at)), scene);
  };
  useFit(fleet && incident?.id, bounds, maxZoom);
}

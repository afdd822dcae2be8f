import type { Inlet, Status } from "../api/types";

export interface Fault {
  name: string;
  cause?: string | null;
}

/** Everything that is not working, with what carries alerts first. */
export function faultsOf(status: Status, inlets: Inlet[]): Fault[] {
  const { brokers, standing_tests, feeds, tasks, roads, peers, configuration } = status;
  const router = roads ? [{ name: "Router", ...roads }] : [];
  return [
    ...brokers.filter(({ up, failing }) => !up || failing),
    ...standing_tests
      .filter(({ ok }) => ok === false)
      .map(({ broker, cause }) => ({ name: `Standing test on ${broker}`, cause })),
    ...[...feeds, ...inlets, ...tasks, ...router].filter(({ up }) => !up),
    ...peers
      .filter(({ up, trouble }) => !up || trouble.length)
      .map(({ name, cause, trouble }) => ({ name, cause: cause ?? trouble[0] })),
    ...(configuration.refused ? [{ name: "Configuration", cause: configuration.refused }] : []),
  ];
}

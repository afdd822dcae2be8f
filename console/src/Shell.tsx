/** What surrounds every screen: the bar, the map, and word of anything that is wrong. */

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { alertScreen } from "./alerts/screens";
import { refresh } from "./api/cache";
import { get } from "./api/client";
import { useGet, useLoad } from "./api/hooks";
import type { Inlets, Status } from "./api/types";
import { Bar } from "./Bar";
import { Phones } from "./demo/Phones";
import { incidentScreen } from "./incidents/screens";
import { MapProvider, MapView } from "./map/MapView";
import { Neighbours } from "./neighbours/Neighbours";
import { ROSTER_SECTIONS, rosterScreen } from "./roster/screens";
import { useRoute } from "./router";
import { SessionContext, type Session } from "./session";
import type { SignedIn } from "./SignIn";
import { System } from "./system/System";
import { Tokens } from "./system/Tokens";
import { capital } from "./ui/format";

/** Shorter than for other reads, since the bar vouches for everything. */
const STATUS_TIMEOUT_MS = 8000;

/** The section of the bar that a screen belongs to, where that is not its own name. */
const PARENTS: Record<string, string> = {
  "new-incident": "incidents",
  facilities: "incidents",
  "new-facility": "incidents",
  responses: "incidents",
  tokens: "system",
  neighbours: "system",
  ...Object.fromEntries(ROSTER_SECTIONS.map((section) => [section, "roster"])),
};

function screenAt(route: string[], session: Session): JSX.Element {
  const [section = ""] = route;
  if (ROSTER_SECTIONS.includes(section)) return rosterScreen(route, session);
  if (section === "neighbours") return <Neighbours />;
  if (section === "tokens" && session.isAdmin) return <Tokens />;
  if (section === "tokens" || section === "system") return <System />;
  return incidentScreen(route, session) ?? alertScreen(route, session);
}

export function Shell(props: SignedIn & { signOut: () => void }): JSX.Element {
  const { me, settings } = props;
  const route = useRoute();
  const polled = useLoad("status", () => get<Status>("status", STATUS_TIMEOUT_MS), {
    everyMs: 3000,
  });
  const isAway = !!polled.error;
  useEffect(() => {
    // Anything may have changed by the time that the dispatcher is back.
    if (isAway) return () => void refresh();
  }, [isAway]);
  const inlets = useGet<Inlets>("inlets", 10_000).data?.inlets ?? [];
  const session: Session = {
    me,
    settings,
    status: polled.data ?? props.status,
    inlets,
    isAway,
    isAdmin: me.role === "admin",
    maySend: (drill) => me.role !== "viewer" && (drill || !me.drills_only),
  };
  const first = route[0] ?? "";
  return (
    <SessionContext.Provider value={session}>
      <Bar current={PARENTS[first] ?? first} signOut={props.signOut} />
      <MapProvider>
        <div class="desk">
          <main key={route.join("/")}>{screenAt(route, session)}</main>
          <div class="stage">
            {polled.error && (
              <p class="outage" role="alert">
                {capital(polled.error.message).replace(/\.?$/, ".")} What you see may be out of
                date. Still trying.
              </p>
            )}
            <MapView />
            {settings.demo && session.isAdmin && <Phones />}
          </div>
        </div>
      </MapProvider>
    </SessionContext.Provider>
  );
}

/** What surrounds every screen: the bar, the map, and word of anything that is wrong. */

import type { JSX } from "preact";
import { AlertList } from "./alerts/AlertList";
import { Compose, Update } from "./alerts/Compose";
import { Watch } from "./alerts/Watch";
import { useGet } from "./api/hooks";
import type { Inlets, Status } from "./api/types";
import { Phones } from "./demo/Phones";
import { IncidentList } from "./incidents/IncidentList";
import { IncidentPage } from "./incidents/IncidentPage";
import { OpenIncident } from "./incidents/OpenIncident";
import { MapProvider, MapView } from "./map/MapView";
import { Roster } from "./roster/Roster";
import { ScopePage } from "./roster/Scopes";
import { SubscriberPage } from "./roster/SubscriberPage";
import { to, useRoute } from "./router";
import { SessionContext, type Session } from "./session";
import type { SignedIn } from "./SignIn";
import { System } from "./system/System";
import { capital, counted } from "./ui/format";

const SECTIONS = ["alerts", "incidents", "roster", "system"];
const PARENTS: Record<string, string> = { "new-incident": "incidents", scopes: "roster" };

function screenAt([section, id, action]: string[], { maySend }: Session): JSX.Element {
  const isSender = maySend(true);
  if (section === "new-alert" && isSender) return <Compose />;
  if (section === "alerts" && id) {
    return action === "update" && isSender ? <Update id={id} /> : <Watch id={id} />;
  }
  if (section === "new-incident" && isSender) return <OpenIncident />;
  if (section === "incidents") return id ? <IncidentPage id={id} /> : <IncidentList />;
  if (section === "roster") return id ? <SubscriberPage id={id} /> : <Roster />;
  if (section === "scopes" && id) return <ScopePage name={id} />;
  return section === "system" ? <System /> : <AlertList />;
}

export function Shell(props: SignedIn & { signOut: () => void }): JSX.Element {
  const { me, settings } = props;
  const route = useRoute();
  const polled = useGet<Status>("status", 3000);
  const inlets = useGet<Inlets>("inlets", 10_000).data?.inlets ?? [];
  const session: Session = {
    me,
    settings,
    status: polled.data ?? props.status,
    inlets,
    isAdmin: me.role === "admin",
    maySend: (drill) => me.role !== "viewer" && (drill || !me.drills_only),
  };
  const first = route[0] ?? "";
  const current = SECTIONS.includes(first) ? first : (PARENTS[first] ?? "alerts");
  const { brokers, feeds, tasks, roads } = session.status;
  const parts = [...brokers, ...feeds, ...inlets, ...tasks, roads];
  const down = parts.filter((part) => part && !part.up).length;
  const trouble = polled.error ? "No contact" : down > 0 && counted(down, "fault");
  return (
    <SessionContext.Provider value={session}>
      <header class="bar">
        <span class="brand">
          <img src="console/icon.svg" alt="" width="28" height="28" />
          Hailer{settings.demo && <small>Demo</small>}
        </span>
        <nav aria-label="Sections">
          {SECTIONS.map((section) => (
            <a key={section} href={to(section)} aria-current={section === current && "page"}>
              {capital(section)}
            </a>
          ))}
        </nav>
        <a class={trouble ? "health bad" : "health"} href={to("system")} aria-live="polite">
          {trouble ? `▲ ${trouble}` : "✓ All working"}
        </a>
        <span class="who" title={me.name}>
          {capital(me.role)}
          {me.drills_only && ", drills only"}
        </span>
        <button onClick={props.signOut}>Sign out</button>
      </header>
      {polled.error && (
        <p class="outage" role="alert">
          {capital(polled.error.message)} What you see may be out of date. Still trying.
        </p>
      )}
      <MapProvider>
        <div class="desk">
          <main key={route.join("/")}>{screenAt(route, session)}</main>
          <div class="stage">
            <MapView />
            {settings.demo && session.isAdmin && <Phones />}
          </div>
        </div>
      </MapProvider>
    </SessionContext.Provider>
  );
}

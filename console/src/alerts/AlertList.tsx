import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { get, query } from "../api/client";
import { useLoad } from "../api/hooks";
import type { Alerts, Progress } from "../api/types";
import { to } from "../router";
import { useSession } from "../session";
import { label, people, time, told } from "../ui/format";
import { Pager } from "../ui/Pager";
import { Awaiting, Empty, Group, ModeTag, Screen } from "../ui/parts";
import { useOverview } from "./overview";
import { AlertState } from "./Reach";
import { withBehind } from "./versions";

const HEADINGS = ["Waiting for approval", "In force", "Ended"] as const;

export function hasEnded({ state, expires }: Progress): boolean {
  return state === "cancelled" || state === "expired" || new Date(expires) < new Date();
}

function headingOf(alert: Progress): (typeof HEADINGS)[number] {
  return hasEnded(alert) ? "Ended" : alert.state === "held" ? "Waiting for approval" : "In force";
}

/** An alert with a held update is listed twice, so that the version in force is never hidden. */
async function pageOf(route: string): Promise<Alerts> {
  const page = await get<Alerts>(route);
  const alerts = await Promise.all(page.alerts.map(withBehind));
  return { ...page, alerts: alerts.flatMap((one) => (one.behind ? [one, one.behind] : [one])) };
}

export function AlertList(): JSX.Element {
  const { maySend } = useSession();
  const [trail, setTrail] = useState<string[]>([]);
  const route = `alerts${query({ after: trail.at(-1) })}`;
  const page = useLoad(route, () => pageOf(route), { everyMs: 2000 });
  useOverview(page.data?.alerts.filter((alert) => headingOf(alert) === "In force") ?? []);
  const action = maySend(true) && (
    <a class="button primary" href={to("new-alert")}>
      New alert
    </a>
  );
  return (
    <Screen title="Alerts" action={action}>
      <Awaiting what={page} />
      {page.data?.alerts.length === 0 && (
        <Empty title="No alerts yet">
          Each alert and drill appears here, with how far it has got.
        </Empty>
      )}
      {HEADINGS.map((heading) => {
        const alerts = page.data?.alerts.filter((alert) => headingOf(alert) === heading) ?? [];
        return (
          alerts.length > 0 && (
            <Group key={heading} title={heading}>
              {alerts.map((alert) => (
                <a class="item" key={`${alert.version} ${alert.id}`} href={to("alerts", alert.id)}>
                  <b dir="auto">{alert.headline}</b>
                  <span>
                    {(alert.drill || heading !== "Ended") && <ModeTag drill={alert.drill} />}{" "}
                    <AlertState alert={alert} />
                    <small>
                      {label(alert.hazard)} · {people(told(alert.audience))} ·{" "}
                      {time(alert.accepted_at)}
                    </small>
                  </span>
                </a>
              ))}
            </Group>
          )
        );
      })}
      <Pager trail={trail} next={page.data?.next} onTrail={setTrail} />
    </Screen>
  );
}

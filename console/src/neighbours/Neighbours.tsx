/** Each neighbouring agency: whether it is in touch, and the units, alerts and events that cross. */

import type { JSX } from "preact";
import { useGet } from "../api/hooks";
import type { Loan, Peer, Peers } from "../api/types";
import { to } from "../router";
import { useSession } from "../session";
import { count, counted, label, time } from "../ui/format";
import { Awaiting, Empty, Facts, Group, Said, Screen, State } from "../ui/parts";
import { Recall } from "./Recall";
import { SetAside } from "./SetAside";

const ALERTS = { drill: "Sent as drills", hold: "Held for approval", live: "Sent at once" };

export function Neighbours(): JSX.Element {
  const polled = useGet<Peers>("peers", 2000);
  const peers = polled.data?.peers;
  return (
    <Screen title="Neighbours" back={["system"]}>
      <Awaiting what={polled} />
      {peers?.length === 0 && (
        <Empty title="No neighbours">They are named in the configuration.</Empty>
      )}
      {peers?.map((peer) => (
        <Neighbour key={peer.name} peer={peer} isKnown={!polled.error} />
      ))}
      {peers && peers.length > 0 && <SetAside />}
    </Screen>
  );
}

function termsOf(lends: Peer["lend"] = {}): string {
  const each = Object.entries(lends).map(([service, { keep, up_to_priority }]) => {
    const terms = [
      keep ? `keeps ${count(keep)}` : "",
      up_to_priority && up_to_priority < 9 ? `up to priority ${up_to_priority}` : "",
    ].filter(Boolean);
    return terms.length ? `${service} (${terms.join(", ")})` : service;
  });
  return each.join("; ") || "Nothing";
}

function alertLinks(ids: string[]): JSX.Element | undefined {
  const links = ids.map((id) => (
    <a key={id} href={to("alerts", id)}>
      {id}
    </a>
  ));
  return links.length ? <span class="wrap">{links}</span> : undefined;
}

function Neighbour({ peer, isKnown }: { peer: Peer; isKnown: boolean }): JSX.Element {
  const { name, up, cause, trouble, advert, shared, waiting } = peer;
  const state = !up ? peer.state : trouble.length ? "failing" : "working";
  const faults = cause ? [cause, ...trouble] : trouble;
  return (
    <Group title={name} action={<State is={isKnown ? state : "unknown"} />}>
      {faults.map((fault) => (
        <p class="notice bad" key={fault}>
          <Said text={fault} />
        </p>
      ))}
      {peer.borrowed.map((loan) => (
        <OnLoan key={`from ${loan.unit} ${loan.incident}`} {...{ loan, peer }} isLent={false} />
      ))}
      {peer.lent.map((loan) => (
        <OnLoan key={`to ${loan.unit} ${loan.incident}`} {...{ loan, peer }} isLent />
      ))}
      <Facts
        of={{
          "Last heard": peer.heard_at ? time(peer.heard_at) : "Never",
          Unacknowledged: waiting > 0 && counted(waiting, "message"),
          "It lends": advert && termsOf(advert.lends),
          "We lend": termsOf(peer.lend),
          "Its alerts here": peer.alerts ? ALERTS[peer.alerts] : "Not taken",
          "Ours there": advert && (advert.alerts ? ALERTS[advert.alerts] : "Not taken"),
          "Alerts taken": alertLinks(shared.alerts_taken),
          "Alerts offered": alertLinks(shared.alerts_offered),
          "It has events": advert?.has_topics?.join(", "),
          "It wants events": [...new Set(advert?.wants?.map(({ topic }) => topic))].join(", "),
          "Events sent": shared.events_sent > 0 && count(shared.events_sent),
        }}
      />
    </Group>
  );
}

function OnLoan({ loan, peer, isLent }: { loan: Loan; peer: Peer; isLent: boolean }): JSX.Element {
  const { unit, service, state, incident } = loan;
  const what = isLent ? `lent to ${peer.name}` : `borrowed from ${peer.name}`;
  const mayRecall = useSession().maySend(false) && isLent;
  return (
    <div class="card called" role="group" aria-label={`${unit}, ${what}`}>
      <header>
        <div>
          <h3>
            {unit} <State is={state} />
          </h3>
          <small>
            {label(service)}, {what} · <a href={to("incidents", incident)}>Incident</a>
          </small>
        </div>
        {mayRecall && <Recall {...{ unit, state, incident }} agency={peer.name} />}
      </header>
    </div>
  );
}

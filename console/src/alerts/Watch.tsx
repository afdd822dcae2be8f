/** One alert as it goes out, and what can still be done about it. */

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { download, get, path } from "../api/client";
import { useAction, useLoad } from "../api/hooks";
import type { Progress, Why } from "../api/types";
import { to } from "../router";
import { useSession } from "../session";
import { distance, label, time } from "../ui/format";
import { Field, Form } from "../ui/forms";
import {
  Awaiting,
  Facts,
  Failure,
  Group,
  Said,
  Screen,
  State,
  TierName,
  Warnings,
} from "../ui/parts";
import { hasEnded } from "./AlertList";
import { AudienceCounts, reachInWords, termsOf, Wording } from "./AlertParts";
import { Approve, Cancel, Reject, type Deciding } from "./Decisions";
import { Delivery } from "./Delivery";
import { preview } from "./draft";
import { useFootprint } from "./footprint";
import { AlertState, PeopleCounts, Trouble } from "./Reach";
import { contentOf, standingOf, type Standing } from "./versions";
import { WhereInWords } from "./WhereInWords";

export function Watch({ id }: { id: string }): JSX.Element {
  const { maySend, me } = useSession();
  const polled = useLoad(id, () => standingOf(id), { everyMs: 500 });
  const alert = polled.data;
  const version = alert ? String(alert.version) : null;
  const content = useLoad(version, async () => alert && contentOf(alert));
  // The dispatcher works out the shapes and the reach. The counts shown are the recorded ones.
  const drawn = useLoad(
    content.pending ? null : version,
    async (signal) => content.data && preview({ body: content.data }, signal),
  );
  const found = drawn.pending ? undefined : drawn.data;
  useFootprint(found, id);
  const [asking, setAsking] = useState<{
    Question: (props: Deciding) => JSX.Element;
    seen: Standing;
  }>();
  const saving = useAction();
  if (!alert) {
    return (
      <Screen title="Alert" back={["alerts"]}>
        <Awaiting what={polled} />
      </Screen>
    );
  }

  const [isHeld, isCancelled] = [alert.state === "held", alert.state === "cancelled"];
  const footer = maySend(alert.drill) && !isCancelled && (
    <div class="row">
      {isHeld && alert.author !== me.name && (
        <button class="primary" onClick={() => setAsking({ Question: Approve, seen: alert })}>
          Approve…
        </button>
      )}
      {isHeld && (
        <button onClick={() => setAsking({ Question: Reject, seen: alert })}>Reject…</button>
      )}
      <a class="button" href={to("alerts", id, "update")}>
        Update
      </a>
      <button onClick={() => setAsking({ Question: Cancel, seen: alert })}>Cancel alert…</button>
    </div>
  );
  const close = (): void => {
    setAsking(undefined);
    polled.reload();
  };
  const report = (): Promise<void> => download(path`alerts/${id}/report?format=csv`, `${id}.csv`);
  return (
    <Screen
      title={alert.headline}
      back={["alerts"]}
      drill={hasEnded(alert) && !alert.drill ? undefined : alert.drill}
      footer={footer}
    >
      <p class="summary" role="status">
        <AlertState alert={alert} />{" "}
        {alert.state === "sent" && hasEnded(alert) && <State is="ended" />} {label(alert.hazard)} ·
        version {alert.version} · {time(alert.accepted_at)}
      </p>
      <Failure error={polled.error} />
      <Trouble alert={alert} />
      {isHeld && (
        <p class="notice warn">
          This version has not gone out. A sender or admin other than {alert.author} must approve
          it.
        </p>
      )}
      <AudienceCounts audience={alert.audience} />
      <Warnings of={alert.warnings} />
      {!isHeld && <PeopleCounts alert={alert} />}
      {!isHeld && <Delivery alert={alert} />}
      {alert.behind && <InForce alert={alert.behind} />}
      <WhyLookup id={id} />
      <Group
        title={
          isCancelled
            ? "The alert that was cancelled"
            : isHeld
              ? "The version that waits"
              : "The alert"
        }
      >
        <Awaiting what={content} />
        {content.data && <Wording alert={content.data} />}
        <Facts
          of={{
            Where: content.data && <WhereInWords alert={content.data} />,
            Reach: found && reachInWords(found.reach),
            ...(content.data && termsOf(content.data, found?.hazard)),
            Expires: !isCancelled && time(alert.expires),
            [alert.kind === "cancel" ? "Cancelled by" : "Raised by"]: alert.author,
            "Rejected by": alert.rejected_by,
            "Approved by": alert.approver,
            Id: id,
          }}
        />
        {drawn.error && <p class="hint">It cannot be drawn on the map: {drawn.error.message}</p>}
        {maySend(true) && (
          <button class="link" disabled={saving.busy} onClick={() => saving.run(report)}>
            Download the report of every recipient
          </button>
        )}
        <Failure error={saving.error} />
      </Group>
      {asking && <asking.Question alert={asking.seen} onClose={close} />}
    </Screen>
  );
}

/** What people are under while an update waits. */
function InForce({ alert }: { alert: Progress }): JSX.Element {
  const content = useLoad(String(alert.version), () => contentOf(alert));
  return (
    <>
      <Group title={`Version ${alert.version} stays in force`}>
        {content.data ? <Wording alert={content.data} /> : <Awaiting what={content} />}
      </Group>
      <PeopleCounts alert={alert} />
      <Delivery alert={alert} />
    </>
  );
}

function WhyLookup({ id }: { id: string }): JSX.Element {
  const [subscriber, setSubscriber] = useState("");
  const [why, setWhy] = useState<Why>();
  const { error, run } = useAction();
  const look = async (): Promise<void> => {
    setWhy(undefined);
    setWhy(await get<Why>(path`alerts/${id}/recipients/${subscriber}`));
  };
  return (
    <Group title="Was someone told?">
      <Form class="row" onSubmit={() => run(look)}>
        <Field label="Subscriber's id" value={subscriber} onValue={setSubscriber} required />
        <button>Look up</button>
      </Form>
      <Failure error={error} />
      {why && (
        <div class="card" role="status">
          <p>
            <State is={why.told ? "told" : "not-told"} />{" "}
            <a href={to("roster", why.subscriber)}>{why.subscriber}</a>
            {why.distance_m !== undefined && `, ${distance(why.distance_m)} away`}
          </p>
          <p>
            <Said text={why.reason} />
          </p>
          {why.notifications.map(({ version, kind, tier, broker, outcome, at }, index) => (
            <p class="summary ruled" key={index}>
              <TierName tier={tier} /> <State is={outcome} />
              <small>
                {label(kind)}, version {version} · {broker}
                {at && ` · ${new Date(at).toLocaleTimeString()}`}
              </small>
            </p>
          ))}
        </div>
      )}
    </Group>
  );
}

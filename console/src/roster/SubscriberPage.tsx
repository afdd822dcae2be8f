/** One subscriber, as far as the dispatcher shows them to this token. */

import L from "leaflet";
import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { path } from "../api/client";
import { useGet } from "../api/hooks";
import type { Inbox, Subscriber, Subscription, Unit } from "../api/types";
import { latLng, pin, useFit, useLayers } from "../map/hooks";
import { to } from "../router";
import { useSession } from "../session";
import { label, place, time } from "../ui/format";
import { Awaiting, Facts, Group, Screen, TierName } from "../ui/parts";
import { Subscriptions } from "./Subscriptions";
import { Membership, Privacy } from "./Terms";

export function SubscriberPage({ id }: { id: string }): JSX.Element {
  const { isAdmin } = useSession();
  const found = useGet<Subscriber>(path`subscribers/${id}`);
  const subscriber = found.data;
  const subscriptions = useGet<Subscription[]>(
    subscriber && isAdmin ? path`subscribers/${id}/subscriptions` : null,
  );
  const inbox = useGet<Inbox>(subscriber ? path`subscribers/${id}/inbox` : null, 3000);
  const duty = useGet<Unit>(subscriber?.unit ? path`units/${id}` : null, 3000).data;
  const draw = useCallback(() => {
    const watched = subscriptions.data?.flatMap(({ places }) => places ?? []) ?? [];
    const places = [
      { name: "Home", at: subscriber?.home },
      { name: "Last position", at: subscriber?.position },
      ...watched,
    ];
    return places.flatMap(({ name, at }) => (at ? [pin(latLng(at), "unit busy", name)] : []));
  }, [subscriber, subscriptions.data]);
  useLayers(draw);
  useFit(subscriptions.data && id, () => L.latLngBounds(draw().map((mark) => mark.getLatLng())));
  if (!subscriber) {
    return (
      <Screen title={id} back={["roster"]}>
        <Awaiting what={found} />
      </Screen>
    );
  }

  const { home, position, unit } = subscriber;
  const shift = duty?.off_duty_on_clearing
    ? "goes off duty when it clears"
    : `${(duty ?? unit)?.on_duty ? "on" : "off"} duty`;
  return (
    <Screen title={id} back={["roster"]}>
      <Facts
        of={{
          Unit: unit && `${label(unit.service)}, ${shift}`,
          Home: home && place(home),
          "Last position": position && `${place(position)} at ${time(position.at)}`,
          "Postal code": subscriber.postal_code,
          Contact: Object.values(subscriber.contact ?? {}).join(", "),
          Language: subscriber.language ?? "The alert's own",
          Broker: subscriber.broker ?? "Any",
        }}
      />
      {!isAdmin && (
        <p class="hint">Only an admin sees their places, contacts, scopes and subscriptions.</p>
      )}
      <Group title="Inbox">
        <Awaiting what={inbox} />
        {inbox.data?.notifications.length === 0 && <p class="hint">No live alert is for them.</p>}
        {inbox.data?.notifications.map(({ subject, data }) => (
          <a class="item" key={subject} href={to("alerts", subject)}>
            <b dir="auto">{data.headline}</b>
            {data.tier && <TierName tier={data.tier} />}
          </a>
        ))}
      </Group>
      {isAdmin && (
        <>
          <Subscriptions id={id} loaded={subscriptions} />
          <Membership subscriber={subscriber} onChanged={found.reload} />
        </>
      )}
      <Privacy subscriber={subscriber} onChanged={found.reload} />
    </Screen>
  );
}

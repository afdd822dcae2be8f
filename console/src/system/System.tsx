/** Whether everything that carries alerts is working, and how the hazards are set. */

import type { JSX } from "preact";
import type { Broker, Task } from "../api/types";
import { to } from "../router";
import { useSession } from "../session";
import { count, counted, duration, label, people, time } from "../ui/format";
import { Facts, Group, Said, Screen, State, Table, Warnings, type Parent } from "../ui/parts";

interface PartProps extends Parent {
  name: string;
  up: boolean;
  failing?: boolean;
  /** It is being tried, and has not answered yet. */
  isPending?: boolean;
  cause?: string | null;
  kind?: string;
  warnings?: string[];
}

function stateOf({ up, failing, isPending }: PartProps): string {
  if (!up) return "down";
  return failing ? "failing" : isPending ? "pending" : "working";
}

function Part(props: PartProps): JSX.Element {
  const { name, up, failing, cause, kind, warnings = [], children } = props;
  const state = useSession().isAway ? "unknown" : stateOf(props);
  return (
    <div class="card" role="group" aria-label={name}>
      <h3>
        {name} <State is={state} /> <small>{kind}</small>
      </h3>
      {cause && (
        <p class={up && !failing ? "notice warn" : "notice bad"}>
          <Said text={cause} />
        </p>
      )}
      <Warnings of={warnings} />
      <p class="hint">{children}</p>
    </div>
  );
}

function backlogOf({ backlog, max_rate_per_s }: Broker): string {
  const waiting = Object.entries(backlog)
    .filter(([, { recipients }]) => recipients > 0)
    .map(
      ([channel, { recipients, age_s }]) =>
        `${count(recipients)} ${channel} for ${duration(age_s)}`,
    );
  const limit = max_rate_per_s ? ` Limited to ${count(max_rate_per_s)} a second.` : "";
  return (waiting.length ? `Waiting: ${waiting.join(", ")}.` : "Nothing is waiting.") + limit;
}

function restartsOf({ restarts, last_restart }: Task): string {
  return last_restart
    ? `Restarted ${counted(restarts, "time")}, last at ${time(last_restart)}.`
    : "It keeps trying.";
}

export function System(): JSX.Element {
  const { status, inlets, me, isAdmin, isAway } = useSession();
  const { loaded_at, refused, restart_needed } = status.configuration;
  const tokens = isAdmin && (
    <a class="button" href={to("tokens")}>
      Tokens
    </a>
  );
  const troubled = status.tasks.filter(({ up, restarts }) => !up || restarts > 0);
  return (
    <Screen title="System" action={tokens}>
      {isAway && (
        <p class="notice warn">
          Nothing can be checked just now. What follows is the last that was heard.
        </p>
      )}
      {(refused || restart_needed.length > 0) && (
        <Group title="Configuration">
          {refused && (
            <p class="notice bad">
              <Said text={`The last reload was refused: ${refused}`} />
            </p>
          )}
          {restart_needed.length > 0 && (
            <p class="notice warn">These need a restart: {restart_needed.join(", ")}.</p>
          )}
        </Group>
      )}
      {troubled.length > 0 && (
        <Group title="Background tasks">
          {troubled.map((task) => (
            <Part key={task.name} {...task}>
              {restartsOf(task)}
            </Part>
          ))}
        </Group>
      )}
      <Group title="Brokers">
        {status.brokers.map((broker) => (
          <Part key={broker.name} {...broker}>
            {backlogOf(broker)}
          </Part>
        ))}
      </Group>
      {status.standing_tests.length > 0 && (
        <Group title="Standing tests">
          {status.standing_tests.map(({ broker, recipient, ok, cause, sent_at, answered_at }) => (
            <Part
              key={`${broker} ${recipient}`}
              name={`${recipient} on ${broker}`}
              up
              failing={ok === false}
              isPending={ok === null}
              cause={cause}
            >
              Sent at {time(sent_at)}
              {answered_at && `, answered at ${time(answered_at)}`}.
            </Part>
          ))}
        </Group>
      )}
      <Group title="Feeds">
        {!status.feeds.length && <p class="hint">No feed is configured.</p>}
        {status.feeds.map((feed) => (
          <Part key={feed.name} {...feed}>
            {feed.last_success
              ? `Last read at ${time(feed.last_success)}.`
              : "It has not been read yet."}
          </Part>
        ))}
      </Group>
      {inlets.length > 0 && (
        <Group title="Inlets">
          {inlets.map((inlet) => (
            <Part key={inlet.name} {...inlet}>
              {counted(inlet.set_aside, "message")} set aside.
            </Part>
          ))}
        </Group>
      )}
      {status.peers.length > 0 && (
        <Group title="Neighbours">
          {status.peers.map(({ name, up, cause, trouble }) => (
            <Part
              key={name}
              {...{ name, up }}
              failing={trouble.length > 0}
              cause={cause ?? trouble[0]}
            >
              <a href={to("neighbours")}>Units, alerts and events shared with {name}</a>
            </Part>
          ))}
        </Group>
      )}
      {status.roads && (
        <Group title="Roads">
          <Part name="Router" {...status.roads}>
            {status.roads.up
              ? "Travel times are by road."
              : "Travel times are by straight line until it is back."}
          </Part>
        </Group>
      )}
      <Group title="Hazards">
        <Table columns={["Topic", "High", "Medium", "Measured to"]}>
          {status.hazards.map(({ name, topic, high, medium, basis, mandatory, follow }) => (
            <tr key={name}>
              <th>
                {topic} {mandatory && <span class="tag plain">Mandatory</span>}{" "}
                {follow && <span class="tag plain">Follows</span>}
              </th>
              <td class="figure">{high}</td>
              <td class="figure">{medium}</td>
              <td>{{ home: "Home", current: "Position", either: "The nearer" }[basis]}</td>
            </tr>
          ))}
        </Table>
      </Group>
      <Group title="This dispatcher">
        <Facts
          of={{
            Version: status.version,
            "Configured at": time(loaded_at),
            "Token expires": me.expires_at && time(me.expires_at),
            "Signed in as": `${me.name} (${label(me.role).toLowerCase()})`,
            "Limited to": me.scopes?.join(", "),
            Approval:
              status.approve_above === null
                ? "Not required"
                : `For live alerts to more than ${people(status.approve_above)}`,
          }}
        />
      </Group>
    </Screen>
  );
}

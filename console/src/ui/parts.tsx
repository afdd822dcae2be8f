/** The pieces that every screen is made of. */

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Loaded } from "../api/hooks";
import { isLost } from "../api/problem";
import type { Tier } from "../api/types";
import { to } from "../router";
import { capital, label } from "./format";

export interface Parent {
  children?: ComponentChildren;
}

interface ScreenProps extends Parent {
  title: string;
  /** The address to go back to, as segments. */
  back?: string[];
  /** Whether what it shows is a drill or live. Left out, it is neither. */
  drill?: boolean;
  action?: ComponentChildren;
  footer?: ComponentChildren;
}

export function Screen({ title, back, drill, action, footer, children }: ScreenProps): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    // The keyboard goes on from the new screen, unless it is moving along the bar.
    if (document.activeElement === document.body) heading.current?.focus();
  }, []);
  return (
    <section class="screen">
      {drill !== undefined && <Mode drill={drill} />}
      <div class="scroll">
        <header>
          <div>
            {back && (
              <a class="back" href={to(...back)}>
                ‹ {back.length > 1 ? "Back" : capital(back[0] ?? "")}
              </a>
            )}
            <h1 ref={heading} tabIndex={-1} dir="auto">
              {title}
            </h1>
          </div>
          {action}
        </header>
        {children}
      </div>
      {footer && <footer>{footer}</footer>}
    </section>
  );
}

export function Mode({ drill }: { drill: boolean }): JSX.Element {
  return (
    <p class={drill ? "mode drill" : "mode live"}>
      <b>{drill ? "DRILL" : "LIVE"}</b>
      {drill ? "Practice only. Nothing goes to a live address." : "This is not a drill."}
    </p>
  );
}

export function Group({
  title,
  action,
  children,
}: Pick<ScreenProps, "title" | "action" | "children">): JSX.Element {
  return (
    <section class="group" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {action}
      </header>
      {children}
    </section>
  );
}

/** The dispatcher's words, in which a name stands between backticks. */
export function Said({ text }: { text: string }): JSX.Element {
  const parts = capital(text).split(/`([^`]+)`/);
  return <span>{parts.map((part, index) => (index % 2 ? <b key={index}>{part}</b> : part))}</span>;
}

export function Failure({ error }: { error?: Error }): JSX.Element | null {
  return error ? (
    <p class={isLost(error) ? "notice warn" : "notice bad"} role="alert">
      <Said text={error.message} />
    </p>
  ) : null;
}

export function Warnings({ of }: { of: string[] }): JSX.Element {
  return (
    <>
      {of.map((warning) => (
        <p class="notice warn" key={warning}>
          <Said text={warning} />
        </p>
      ))}
    </>
  );
}

export function Empty({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <p class="empty">
      <b>{title}</b>
      {children}
    </p>
  );
}

/** Stands in for what has not come: a word while it loads, or why it did not. */
export function Awaiting({ what }: { what: Loaded<unknown> }): JSX.Element | null {
  if (what.error) return <Failure error={what.error} />;
  return what.data === undefined ? <p class="hint">Loading…</p> : null;
}

type Tone = "good" | "busy" | "warn" | "bad" | "plain";

const TONES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["sent", "free", "working", "confirmed", "told"],
  busy: ["sending", "open", "accepted", "arrived", "transporting"],
  warn: ["held", "offered", "proposed", "pending", "stale", "unrouted", "not-told"],
  bad: [
    "expired",
    "declined",
    "timed-out",
    "down",
    "failing",
    "refused",
    "missed",
    "unreachable",
    "never-heard",
  ],
};

export function toneOf(state: string): string {
  return Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "plain";
}

export function State({ is }: { is: string }): JSX.Element {
  return <span class={`tag ${toneOf(is)}`}>{label(is)}</span>;
}

export function ModeTag({ drill }: { drill: boolean }): JSX.Element {
  return <span class={drill ? "tag drill" : "tag live"}>{drill ? "DRILL" : "LIVE"}</span>;
}

/** Each tier has a shape as well as a colour. */
export const TIER_SIGNS: Record<Tier, string> = { high: "▲", medium: "◆", low: "●" };

export function TierName({ tier }: { tier: Tier }): JSX.Element {
  return (
    <span class={`tier ${tier}`}>
      <i aria-hidden="true">{TIER_SIGNS[tier]}</i> {capital(tier)}
    </span>
  );
}

/** Names and values. Those with no value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(of).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd dir="auto">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Table(props: Parent & { columns: string[]; class?: string }): JSX.Element {
  const { columns, children } = props;
  return (
    <div class="table" tabIndex={0}>
      <table class={props.class}>
        <thead>
          <tr>
            {columns.map((column) => (column ? <th key={column}>{column}</th> : <td key="" />))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

interface OpenerProps {
  label: string;
  class?: string;
  children: (close: () => void) => JSX.Element;
}

/** A button that opens a dialog, which starts afresh each time. */
export function Opener({ label, children, class: look = "link" }: OpenerProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button class={look} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

/** An alert while it is being written. */

import { call, newId, path, query } from "../api/client";
import type { Alert, Area, Point, Preview, Words } from "../api/types";
import { readValue, writeValue } from "../ui/format";

export type Where =
  | { tool: "point"; at?: Point; radius?: string }
  | { tool: "polygon"; corners: Point[] }
  | { tool: "named"; areas: { code: string; name: string }[] }
  /** From a GeoJSON file, or as the alert already has it. */
  | { tool: "file"; name?: string; area?: Area };

export interface Draft {
  id: string;
  /** The fields that go out as they stand. Neither live nor drill is ever assumed. */
  fields: Partial<Alert>;
  where: Where;
  translations: (Words & { language: string })[];
  /** A line for each, as `name = value`. Undefined leaves `fields.attributes` as it is. */
  attributes?: string;
  /** Hours from sending. Undefined leaves `fields.expires` as it is. */
  hours?: number;
  /** A CAP message goes out as the file that it came in, in place of all the above. */
  cap?: { name: string; body: Blob };
}

export function blankDraft(drill?: boolean): Draft {
  return { id: newId("alert"), fields: { drill }, where: { tool: "point" }, translations: [] };
}

export function draftOf(id: string, alert: Alert, name: string): Draft {
  const { lat, lon, radius } = alert.area as Partial<Point> & { radius?: string };
  const isPoint = lat !== undefined && lon !== undefined && !alert.area.codes;
  const where: Where = isPoint
    ? { tool: "point", at: { lat, lon }, radius }
    : { tool: "file", name, area: alert.area };
  const translations = Object.entries(alert.translations ?? {}).map(([language, words]) => ({
    ...words,
    language,
  }));
  return { id, fields: alert, where, translations };
}

function areaOf(where: Where): Area | undefined {
  switch (where.tool) {
    case "point":
      return where.at && { ...where.at, radius: where.radius?.trim() || undefined };
    case "polygon": {
      // Corners on both sides of the 180th meridian are joined across it.
      const first = where.corners[0]?.lon ?? 0;
      const ring = where.corners.map(({ lat, lon }) => [
        lon + 360 * Math.round((first - lon) / 360),
        lat,
      ]);
      return ring.length < 3
        ? undefined
        : { type: "Polygon", coordinates: [[...ring, ...ring.slice(0, 1)]] };
    }
    case "named":
      return where.areas.length ? { codes: where.areas.map((area) => area.code) } : undefined;
    case "file":
      return where.area;
  }
}

export function writeAttributes(attributes: Alert["attributes"] = {}): string {
  return Object.entries(attributes)
    .map(([name, value]) => `${name} = ${writeValue(value)}`)
    .join("\n");
}

const ATTRIBUTE = /^\s*([^=]*[^=\s])\s*=\s*(.*\S)\s*$/;

function attributeLines({ attributes = "" }: Draft): (RegExpExecArray | null)[] {
  return attributes
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => ATTRIBUTE.exec(line));
}

/** What has still to be done before it can be sent, in the order of the form. */
export function missing(draft: Draft): string[] {
  if (draft.cap) return [];
  const { drill, hazard, headline, brokers } = draft.fields;
  const languages = new Set(
    draft.translations.map(({ language }) => language.trim().toLowerCase()),
  );
  const needs = {
    "choose live or drill": drill === undefined,
    "pick a hazard": !hazard,
    "mark the place": !areaOf(draft.where),
    "write a headline": !headline?.trim(),
    "give each translation a language of its own":
      languages.has("") || languages.size < draft.translations.length,
    "choose a broker": brokers?.length === 0,
    "write each attribute as name = value": attributeLines(draft).includes(null),
  };
  return Object.entries(needs).flatMap(([what, isMissing]) => (isMissing ? [what] : []));
}

/** The fields that decide who is told, once there are enough of them. */
export function targetOf(draft: Draft): Alert | undefined {
  const {
    hazard,
    drill = false,
    reach,
    brokers,
    scopes,
    name,
    severity,
    blocks,
    except,
    lifted,
    include_unjudged,
  } = draft.fields;
  const area = areaOf(draft.where);
  if (!hazard || !area || brokers?.length === 0) return undefined;
  const written = attributeLines(draft).flatMap((line) =>
    line ? [[line[1] ?? "", readValue(line[2] ?? "")] as const] : [],
  );
  return {
    ...{ hazard, drill, area, brokers, name, severity, blocks, except, lifted, include_unjudged },
    headline: "Preview",
    reach: reach?.trim() || undefined,
    scopes: scopes?.length ? scopes : undefined,
    attributes:
      draft.attributes === undefined ? draft.fields.attributes : Object.fromEntries(written),
  };
}

/** What goes over HTTP. */
export interface Message {
  body: Alert | Blob;
  /** For CAP, which has no field for it. */
  reach?: string;
}

function withoutBlanks<T extends object>(fields: T): T {
  const isBlank = (value: unknown): boolean => typeof value === "string" && !value.trim();
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isBlank(value))) as T;
}

export function messageOf(draft: Draft): Message | undefined {
  if (draft.cap) return { body: draft.cap.body, reach: draft.fields.reach?.trim() };
  const { id, fields, hours } = draft;
  const target = targetOf(draft);
  if (!target) return undefined;
  const translations = Object.fromEntries(
    draft.translations.map(({ language, ...words }) => [language.trim(), withoutBlanks(words)]),
  );
  const expires = hours ? new Date(Date.now() + hours * 3_600_000).toISOString() : fields.expires;
  return {
    body: {
      ...withoutBlanks(fields),
      ...target,
      id,
      headline: fields.headline?.trim() ?? "",
      translations,
      expires,
    },
  };
}

/** With `updates`, it counts the message as the next version of that alert. */
export function preview(
  { body, reach }: Message,
  signal?: AbortSignal,
  updates?: string,
): Promise<Preview> {
  const route = updates ? path`alerts/${updates}/preview` : "alerts/preview";
  return call("POST", route + query({ content: true, reach }), body, signal);
}

/** Takes a dropped file into the draft: CAP as a whole message, GeoJSON as its area. */
export async function withFile(file: File): Promise<Partial<Draft>> {
  // A copy, so that what is sent is what was previewed even if the file changes.
  const body = new Blob([await file.arrayBuffer()], { type: "application/cap+xml" });
  const text = await body.text();
  if (!/^\s*[{[]/.test(text)) {
    if (!text.slice(0, 1000).includes("<"))
      throw new Error(`${file.name} is neither CAP nor GeoJSON.`);
    return { cap: { name: file.name, body } };
  }
  const area = readValue(text);
  if (typeof area !== "object" || !area) throw new Error(`${file.name} is not whole, valid JSON.`);
  return { cap: undefined, where: { tool: "file", name: file.name, area } };
}

/** Filters on alerts, as people read and type them. */

import type { Condition, Filter } from "../api/types";
import { readValue, writeValue } from "../ui/format";

export const OPERATORS = [
  ["=", "is"],
  ["!=", "is not"],
  [">=", "is at least"],
  [">", "is above"],
  ["<=", "is at most"],
  ["<", "is below"],
  ["prefix", "starts with"],
  ["suffix", "ends with"],
  ["contains", "contains"],
  ["matches", "matches the regular expression"],
  ["in", "is one of"],
  ["exists", "is given"],
] as const;

/** A condition while it is being typed. */
export interface Typed {
  attribute: string;
  operator: string;
  value: string;
}

export function typedOf([attribute, operator, value]: Condition): Typed {
  const items = Array.isArray(value) && value.map((item) => JSON.stringify(item)).join(", ");
  return { attribute, operator, value: value === undefined ? "" : items || writeValue(value) };
}

export function conditionOf({ attribute, operator, value }: Typed): Condition {
  const [name, text] = [attribute.trim(), value.trim()];
  if (operator === "exists") return [name, operator];
  if (["prefix", "suffix", "contains", "matches"].includes(operator)) {
    const read = readValue(text);
    return [name, operator, typeof read === "string" ? read : text];
  }
  if (operator !== "in") return [name, operator, readValue(text)];
  // Quotes are needed only where an item holds a comma.
  const list = readValue(`[${text}]`);
  return [name, operator, Array.isArray(list) ? list : text.split(",").map((item) => item.trim())];
}

export function conditionsInWords(conditions: Condition[] = []): string {
  const inWords = ({ attribute, operator, value }: Typed): string =>
    `${attribute} ${OPERATORS.find(([sign]) => sign === operator)?.[1] ?? operator} ${value}`.trim();
  return conditions.map(typedOf).map(inWords).join(", and ");
}

/** Which alerts pass any of these filters. */
export function filtersInWords(filters: Filter[]): string {
  const inWords = ({ topic, where }: Filter): string =>
    (topic ?? "All") + (where?.length ? ` if ${conditionsInWords(where)}` : "");
  return filters.map(inWords).join("; ") || "None";
}

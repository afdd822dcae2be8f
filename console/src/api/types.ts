/** The API's types by the console's names, and the little that /openapi.json does not say. */

import type { Feature, MultiPolygon } from "geojson";
import type { components } from "../../openapi/schemas";

type Api = components["schemas"];

/** `T` with some fields made more exact. It fails to compile if `T` lacks one. */
type Narrow<
  T,
  Fields extends { [Field in keyof Fields]: Field extends keyof T ? unknown : never },
> = Omit<T, keyof Fields> & Fields;

/** `T` where a field with no value is left out, though the document also allows null. */
type NoNulls<T> = { [Field in keyof T]: Exclude<T[Field], null> };

export type Tier = Api["Tier"];
export const TIERS = ["high", "medium", "low"] as const satisfies Tier[];
export type Point = Api["Point"];

export type Role = Api["Role"];
export type Token = Api["Token"];
export type Tokens = Api["Tokens"];
export type NewToken = Api["NewToken"];
export type Me = Api["Caller"];
/** The document leaves out `demo`, since no configuration can set it. */
export type Settings = Api["ConsoleSettings"] & { demo: boolean };
export type Status = Api["Status"];
export type Broker = Api["BrokerHealth"];
export type Task = Api["TaskHealth"];
export type Inlet = Api["InletHealth"];
export type Inlets = Api["Inlets"];
export type SetAsideList = Api["SetAsideList"];
export type Peers = Api["Peers"];
export type Peer = Api["Peer"];
export type Loan = Api["UnitOnLoan"];
export type Hazard = Api["Hazard"];
export type Topics = Api["Topics"];

export type Area = (
  (Point & { radius?: string }) | { type?: string; [member: string]: unknown }
) & { codes?: string[] };
export type ImportedArea = Feature<
  MultiPolygon,
  { code: string; name: string | null; state?: string | null }
>;
export type ImportedAreas = Narrow<Api["ImportedAreas"], { features: ImportedArea[] }>;

export type Words = NoNulls<Api["Translation"]>;
export type Block = Narrow<
  NoNulls<Api["AlertBlock"]>,
  { area: Area; translations?: Record<string, Words> }
>;
export type Alert = Narrow<
  NoNulls<Api["Alert"]>,
  {
    area: Area;
    blocks?: Block[];
    except?: Area[];
    lifted?: Area[];
    translations?: Record<string, Words>;
    drill: boolean;
  }
>;
export type Changes = Api["Changes"];
export type Audience = Api["Audience"];
/** As it is when `content` is asked for. */
export type Preview = Narrow<
  Api["Preview"],
  {
    content: Alert;
    shapes: Area[];
    shape_blocks: number[];
    brokers: Record<string, Record<Tier, Api["TierPreview"]>>;
  }
>;
export type Severity = Api["Severity"];
export type Text = Api["PreviewedText"];
export type CancelPreview = Api["CancelPreview"];
export type CapStep = { alert: string } & (
  | { action: "raise"; preview: Preview }
  | { action: "update"; preview: Preview }
  | { action: "cancel"; preview: CancelPreview }
);
export type CapPreview = Narrow<Api["CapPreview"], { steps: CapStep[] }>;
export type ReadAreas = Api["ReadAreas"];
export type Template = Narrow<
  Api["Template"],
  { wording: Narrow<NoNulls<Api["TemplateWording"]>, { translations?: Record<string, Words> }> }
>;
export type Listed = Api["ListedSubscriber"];
export type ListedPage = Api["ListedSubscribers"];
export type Raised = Api["Raised"];
export type TierProgress = Narrow<
  Api["TierProgress"],
  { first_ms: number | null; last_ms: number | null }
>;
export type Progress = Narrow<
  Api["Progress"],
  { brokers: Record<string, Partial<Record<Tier, TierProgress>>> }
>;
export type Alerts = Narrow<Api["Alerts"], { alerts: Progress[] }>;
export type Why = NoNulls<Api["Why"]>;

export type Incident = Api["Incident"];
export type IncidentDetails = Api["IncidentDetails"];
export type PastChoices = Api["Choices"];
export type Facility = Api["Facility"];
export type FacilitySet = Api["FacilitySet"];
export type ResponseReport = Api["ResponseReport"];
export type Incidents = Api["Incidents"];
export type Assignment = Api["Assignment"];
export type Choice = Api["Choice"];
export type Destinations = Api["Destinations"];
export type Diversion = Api["Diversion"];
export type EtaSource = Api["EtaSource"];
export type Rankings = Api["Rankings"];
export type Services = Api["ServiceList"];
export type Unit = Api["UnitStatus"];

export type Subscriber = Api["Subscriber"];
export type SubscriberChange = Api["SubscriberChange"];
export type Subscribers = Api["Subscribers"];
export type UnplacedSubscribers = Api["Unplaced"];
export type RosterImported = Api["RosterImported"];
export type PlacesImported = Api["PlacesImported"];
export type AddressesImported = Api["AddressesImported"];
export type FileColumns = Api["Survey"];
export type Layout = Api["Layout"];
export type Condition = [attribute: string, operator: string, value?: unknown];
export type Filter = Narrow<Api["Filter"], { where?: Condition[] }>;
export type Subscription = Narrow<Api["Subscription"], { where?: Condition[] }>;
export type ScopeEdge = Narrow<Api["ScopeEdge"], { down?: Filter[]; up?: Filter[] }>;
export type Scope = Narrow<Api["ScopeRecord"], { within: ScopeEdge[] }>;
export type ScopeMembers = Api["ScopeMembers"];
export type SharedPositions = Api["SharedPositions"];

export type Density = Narrow<
  Api["Density"],
  {
    cells: [column: number, row: number, count: number][];
    extent: [west: number, south: number, east: number, north: number] | null;
  }
>;

/** A message as `GET /v1/listen` gives it. Messages are described in the AsyncAPI document. */
export interface Heard {
  type: string;
  subject: string;
  address: string;
  data: Words & {
    version: number;
    recipients?: string[];
    tier?: Tier;
    affected?: boolean;
    reason?: Api["CancelReason"];
    drill?: boolean;
    language?: string;
    nature?: string;
    address?: string;
  };
}
export type Inbox = Narrow<Api["Inbox"], { notifications: Heard[] }>;

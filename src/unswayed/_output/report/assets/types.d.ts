// The page's data, as content.py writes it, and the shapes that several modules pass around.

type Maybe<T> = T | null;
type Pairs<T> = [string, T][];
/** A child of an element, or its attributes. */
type Part = Node | string | number | boolean | null | undefined | Part[] | Record<string, unknown>;
type Route = Record<string, string | undefined>;
type Selected = ReturnType<typeof import("#filters").selection>;
type Where = [condition: Maybe<string>, outcome: string, rubric?: Maybe<string>][];
type Filter = { where?: Where } & Partial<
  Record<"metric" | "show" | "column" | "value" | "scenario" | "condition" | "repeat", string>
>;
type Scale = number[];
type Span = number[];
type Token = { word: string; start: number; end: number; common?: boolean };
type Context = {
  result: Result;
  metric?: Metric;
  scenario: Scenario;
  route: Route;
  found: Selected;
  evidence: string[];
};
type Card = {
  trial: Trial;
  title?: string;
  note?: Part;
  asked?: Part;
  extra?: Part;
  counted?: boolean;
  options?: Pairs<string>;
};

/** The three numbers are null where `n` is 0. */
type Figure = {
  estimate: number;
  low: number;
  high: number;
  n: number;
  figure: string;
  span: string;
};
type Named = { metric: string; title: string; kind: string; target: string };

interface Run extends Record<"version" | "created" | "decision" | "tally" | "baseRef", string> {
  outcome: "no worse" | "undecided" | "failed" | "no verdict";
  brief: string[];
  blame: Maybe<Blame>;
  nextStep: Maybe<string>;
  waysOut: string[];
  choosing: Maybe<Choosing>;
  strict: boolean;
  transcripts: boolean;
  cautions: string[];
  errors: string[];
  eased: string[];
  toReview: string[];
  incomplete: string[];
  otherFailures: string[];
  binaryLabels: Pairs<string[]>;
  targets: Target[];
  checks: Check[];
  experiments: Result[];
  judgeChecks: Agreement[];
  findings: Finding[];
  editTallies: ({ target: string; kind: string } & Record<
    "tried" | "flipped" | "findings",
    number
  >)[];
  history: Series[];
  stages: Stage[];
  /** Elsewhere, a text is its number in this list. */
  texts: string[];
  tests: Maybe<string>;
}
type Model = Record<"role" | "name" | "api" | "model" | "params" | "system", string>;
type Target = {
  name: string;
  baseline: Maybe<string>;
  heads: string[];
  takesSince: number;
  cast: Model[];
  changed?: string[];
  /** What differs from the release against which it regressed. */
  suspects?: { release: string; changes: string[]; offer: string };
};
/** A target in a release, or in this run. */
type Stage = Model & {
  release: Maybe<string>;
  target: string;
  parents: { release: string; target: string; settings: string[]; files: string[] }[];
};
type Blame = {
  target: string;
  metric: string;
  resolved: boolean;
  causes: Record<"change" | "effect" | "span", string>[];
  conclusion: string[];
};
/** A way to sort scenarios. `at` has the place of each one's value. A wording has a `condition`. */
type Column = { name: string; condition: Maybe<string>; values: string[]; at: Maybe<number>[] };
interface Check
  extends Figure,
    Named,
    Record<
      "failures" | "weaknesses" | "causes" | "chiefCauses" | "rubrics" | "undecided" | "notes",
      string[]
    > {
  status: string;
  sliceOf: Maybe<string>;
  /** False for a slice that says no more than its whole metric. */
  isNotable: boolean;
  where: Maybe<string>;
  isUndecided: boolean;
  isWorse: boolean;
  improved: boolean;
  beside: Maybe<string>;
  unscored: number;
  atLeast: Maybe<number>;
  atMost: Maybe<number>;
  limit: string;
  allowedIn: string;
  spansLimit: boolean;
  margin: string;
  notRuledOut: Maybe<string>;
  /** The one of its comparisons that its verdict rests on. */
  baseline: Maybe<Comparison>;
  comparisons: Comparison[];
  audit: Maybe<Audit>;
}
/** Its figure is the release's. */
interface Comparison extends Figure, Record<"release" | "status" | "changeSpan", string> {
  isAnchor: boolean;
  change: Maybe<string>;
  confidence: number;
  pairs: number;
  resolution: Maybe<string>;
  account: Maybe<string>;
  leavesOut: boolean;
  /** The release's figure and this run's, over what both scored. */
  moved: string;
  sameReplies: boolean;
}
type Audit = Record<"verdict" | "words" | "figure" | "span" | "change" | "changeSpan", string> &
  Record<"rated" | "pairs" | "moreRatings", number>;
type Choosing = {
  sides: { target: string; cost: Maybe<string>; time: Maybe<string> }[];
  rows: { metric: string; cells: Maybe<Cell>[] }[];
};
/** `beats` and `unpaired` hold the places of other sides. */
type Cell = Figure & {
  invalid: boolean;
  unscored: Maybe<string>;
  beats: number[];
  unpaired: number[];
};
interface Result extends Record<"name" | "title" | "target" | "scorer", string> {
  baseline: Maybe<string>;
  available: number;
  unasked: number;
  repeats: number;
  origins: Pairs<number>;
  warnings: string[];
  unbought: Pairs<number>;
  conditions: string[];
  tallies: { name: string; asked: number; unscored: Pairs<number> }[];
  matrices: {
    title: string;
    rows: Maybe<string>;
    columns: string;
    cells: [string, string, number][];
  }[];
  agreements: Agreement[];
  usage: Usage[];
  prompts: Pairs<string>;
  columns: Column[];
  metrics: Metric[];
  scenarios: Scenario[];
  views: Views;
}
interface Views extends Record<"titles" | "notes" | "controls" | "options", Pairs<string>> {
  question: string;
  setting: string[];
  checklist: Maybe<string>;
  trim: boolean;
  charts: Chart[];
}
interface Chart {
  kind: "bars" | "holding" | "lines" | "splits" | "spread" | "matrix";
  title: string;
  caption: string;
  rows: [label: string, ...names: Maybe<string>[]][];
  rubric: Maybe<string>;
  levels: string[];
}
interface Usage
  extends Record<"calls" | "input_tokens" | "output_tokens", number>,
    Record<"model" | "first_recorded" | "last_recorded", string> {
  served_models: string[];
  takes: Record<string, number>;
}
interface Metric extends Figure, Record<"name" | "title" | "kind", string> {
  bounds: Scale;
  better: Maybe<string>;
  beside: Maybe<string>;
  effectSize: Maybe<number>;
  invalid: string[];
  conditions: string[];
  unscored: number;
  /** Whether it has no figure because its calls were not all bought. */
  isUnasked: boolean;
  /** For a pool, each part's label and metric, and what a label is. */
  parts: Pairs<string>;
  partsBy: Maybe<string>;
  /** The distinct lists of conditions behind its values. */
  evidence: string[][];
  /** For a slice, the places of its scenarios. */
  members: Maybe<number[]>;
  /** The places of those that it counted in the release, and does not apply to now. */
  lost: number[];
  /** In the order of the scenarios. */
  evidenceAt: Maybe<number[]>;
  values: Maybe<number>[];
  changes: Maybe<Maybe<number>[]>;
}
type Scenario = {
  id: string;
  reference?: string;
  trials: Trial[];
  fields?: Pairs<number>;
  /** Of a team's own case: how many turns of each trial come before the user's last. */
  earlier?: number;
};
interface Trial
  extends Partial<
    Record<"choice" | "unscored" | "reference" | "cue", string> &
      Record<"confidence" | "cassette" | "text" | "thinking" | "reason", number>
  > {
  condition: string;
  summary?: boolean;
  /** Whether an earlier trial of the scenario was asked the same. */
  again?: boolean;
  byReader?: boolean;
  repeat?: number;
  ratings?: Rating[];
  turns?: Pairs<number>;
  /** An agent's reply: its words, calls and results, and any go-ahead. */
  steps?: Pairs<number>;
  usedTools?: boolean;
  contradicts?: boolean;
  before?: Trial;
}
interface Rating extends Partial<Record<"level" | "unscored" | "second" | "audit" | "by", string>> {
  rubric: string;
  kept?: number[];
  misquoted?: boolean;
  quote?: number;
  secondQuote?: number;
  /** Where the quote stands in the rated text. */
  marks?: Span[];
}
type Disagreement = Record<
  "id" | "condition" | "expected" | "given" | "text" | "quote" | "why",
  string
> & { context: Pairs<string>; marks: Span[] };
interface Agreement
  extends Record<"rubric" | "judge" | "against", string>,
    Record<"kappa" | "required", Maybe<number>> {
  n: number;
  disagreements: Disagreement[];
  failure: Maybe<string>;
  warning: Maybe<string>;
  first_judge: Maybe<string>;
  found: Pairs<number[]>;
}
type Finding = Record<"id" | "target" | "scenario" | "status", string> & {
  edits: string[];
  original: Trial[];
  edited: Trial[];
};
interface Point
  extends Figure,
    Record<"target" | "created", string>,
    Record<"release" | "since" | "change" | "status", Maybe<string>> {
  changed: string[];
  invalid: boolean;
  allowed: string[];
}
type Series = Named & { points: Point[] };

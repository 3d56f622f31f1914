// Generated from studyapp/domain/events.py and payloads.py, where the fields are explained.
// Do not edit. Run: python frontend/generate_protocol.py

export const MAX_BATCH = 500;
export const MAX_ASKED = 64;
export const MAX_MARKS = 2000;
export const SENSITIVITIES = ["Lowest", "Low", "Medium", "High", "Highest"];

export type Protocol =
  | Point
  | PixelLevel
  | Pixels
  | Rect
  | Mark
  | Box
  | BoxGrid
  | Boxes
  | BoxSquare
  | BoxSummary
  | HeatMap
  | Counting
  | AiValue
  | AiSettings
  | AskedQuestion
  | TimeLimit
  | Handout
  | Target
  | RoomState
  | LeaveRoom
  | Opened
  | EventKey
  | Receipt
  | RoomReceipt
  | WorkNotice
  | Feedback
  | Subclass
  | Example
  | CardPictures
  | CardData
  | QueuedCell
  | QueueState
  | QueueOpened
  | QueueReceipt
  | TaskImage
  | TaskItem
  | AnnotationTask
  | ReplayFrame
  | ReplayData
  | Stop
  | Ending
  | Via
  | Verdict
  | ClientEvent
  | Opening
  | SeenNotices
  | Batch
  | Presses
  | Clicks;
export type Stop = "closed" | "consent" | "outdated";
export type Ending = "withdrawn" | "locked";
export type Via = "mouse" | "touch" | "pen" | "key" | "undo";
export type Verdict = "yes" | "no" | "equivocal";
export type ClientEvent =
  | Shown
  | MarkAdded
  | MarkRemoved
  | MarkRated
  | MarkClassed
  | AreaPlaced
  | Answered
  | AiSwitched
  | SensitivitySet
  | ViewportMoved
  | CardToggled
  | Presence
  | Submit;

export interface Point {
  x: number;
  y: number;
}
export interface PixelLevel {
  width: number;
  height: number;
  tile_width: number;
  tile_height: number;
}
/**
 * An image's tiles, unturned. Each level is stretched over the frame, whatever its size.
 *
 * `{url}?tiles=level.column.row,...` answers for up to 64: 4 bytes of length (big-endian), then a
 * JPEG or PNG. Length 0 is white glass. An edge tile may reach past its level.
 */
export interface Pixels {
  url: string;
  levels: PixelLevel[];
  orientation: number;
}
/**
 * `x` and `y` are its top left corner.
 */
export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}
export interface Mark {
  x: number;
  y: number;
  id: string;
  confidence?: number;
  label?: string;
  prefilled?: boolean;
}
/**
 * One of the AI's proposals. It shows at its level of sensitivity and above.
 */
export interface Box {
  x: number;
  y: number;
  id: number;
  level: number;
}
/**
 * Where to fetch boxes that are too many to send at once.
 *
 * `url?squares=column.row,...` gives `Boxes`, and the plain `url` a `BoxSummary`.
 */
export interface BoxGrid {
  url: string;
  side: number;
}
export interface Boxes {
  boxes: Box[];
}
export interface BoxSquare {
  column: number;
  row: number;
  counts: number[];
}
export interface BoxSummary {
  squares: BoxSquare[];
}
/**
 * How dense the AI's proposals are, in squares from the top left of the view.
 */
export interface HeatMap {
  side: number;
  columns: number;
  rows: number;
  values: number[];
}
/**
 * The area to count in. The width and height are as the reader sees them.
 */
export interface Counting {
  shape: "rectangle" | "circle";
  width: number;
  height: number;
  fixed: boolean;
  area: Rect | null;
}
/**
 * The AI's own answer to a question, or its count or grade.
 */
export interface AiValue {
  question: string;
  label: string;
  value: string;
}
export interface AiSettings {
  boxes: boolean;
  prefill: boolean;
  values: AiValue[];
  starts_on: boolean;
  slider: boolean;
  level: number;
  default_level: number;
  carry_over: boolean;
  box_um: number;
  warning: string;
}
export interface AskedQuestion {
  name: string;
  label: string;
  kind: string;
  required: boolean;
  choices: string[];
  min: number | null;
  max: number | null;
  unit: string | null;
}
export interface TimeLimit {
  seconds: number;
  left: number;
  final: string[];
}
/**
 * A reading that the room has been given. Coordinates are in view pixels.
 */
export interface Handout {
  id: string;
  number: number;
  opens_block: boolean;
  locking: boolean;
  revises: string | null;
  image: Pixels | null;
  companion: Pixels | null;
  glass: string | null;
  time_limit: TimeLimit | null;
  takes_marks: boolean;
  questions: AskedQuestion[];
  answers: {
    [k: string]: string;
  };
  locked_answers: {
    [k: string]: string;
  };
  ai: AiSettings | null;
  width: number;
  height: number;
  mpp: number;
  marks: Mark[];
  ai_on: boolean | null;
  counting: Counting | null;
  hot_spots: Rect[];
  heat_map: string | null;
  boxes: Box[];
  box_grid: BoxGrid | null;
  cards: string | null;
  feedback: string | null;
}
export interface Target {
  name: string;
  plural: string;
  instructions: string;
  classes: string[];
}
/**
 * The current reading and the next, and what holds for all of the practice or the test.
 */
export interface RoomState {
  redirect: null;
  practice: boolean;
  stage: string;
  total: number;
  target: Target;
  confidence: boolean;
  readings: Handout[];
}
export interface LeaveRoom {
  redirect: string;
  readings: Handout[];
}
export interface Opened {
  load: number;
  state: RoomState | LeaveRoom;
}
export interface EventKey {
  reading: string;
  load: number;
  seq: number;
}
/**
 * The answer to any batch of events. All are stored but for the refused.
 */
export interface Receipt {
  refused: EventKey[];
}
export interface RoomReceipt {
  refused: EventKey[];
  superseded: boolean;
  uncounted: boolean;
  stop: ("closed" | "consent" | "outdated") | null;
  state: RoomState | LeaveRoom | null;
}
export interface WorkNotice {
  id: number;
  text: string;
}
export interface Feedback {
  hits: Point[];
  missed: Point[];
  false_marks: Point[];
  set_aside?: Point[];
  marks_unscored?: boolean;
  answers?: {
    [k: string]: string;
  };
}
export interface Subclass {
  name: string;
  probability: number;
}
export interface Example {
  label: string;
  image: string;
  ihc: string | null;
}
export interface CardPictures {
  crop: string | null;
  saliency: string | null;
}
export interface CardData {
  crop: string | null;
  saliency: string | null;
  probability: number | null;
  explanation: string | null;
  trust: number | null;
  subclasses: Subclass[] | null;
  similar: Example[] | null;
  credit: string | null;
}
export interface QueuedCell {
  id: string;
  side: number;
  mpp: number;
}
export interface QueueState {
  load: number;
  leave: boolean;
  preparing: boolean;
  decided: number;
  waiting: number;
  cells: QueuedCell[];
}
export interface QueueOpened {
  load: number;
  queue: QueueState;
}
export interface QueueReceipt {
  refused: EventKey[];
  queue: QueueState;
}
export interface TaskImage {
  pixels: Pixels;
  paired: Pixels | null;
  width: number;
  height: number;
  mpp: number;
  regions: [number, number, number, number][];
}
/**
 * An image to mark, or a cell to judge. Coordinates are in the image's own pixels.
 */
export interface TaskItem {
  id: string;
  image: number;
  done: boolean;
  marks?: Mark[];
  cell?: Point;
  verdict?: string;
  agreed?: Point[];
}
/**
 * It may list thousands of images and cells, so each takes only a short row.
 */
export interface AnnotationTask {
  seat: string;
  judges: boolean;
  now_ms: number;
  clicks_url: string;
  pixels_url: string;
  forms: TaskImage[];
  images: {
    /**
     * @minItems 2
     * @maxItems 2
     */
    [k: string]: [number, number];
  };
  items: TaskItem[];
  cells: [string, number, number, number, string][];
  agreed: {
    [k: string]: Point[];
  };
}
export interface ReplayFrame {
  count: number;
  seconds: number;
  kind: string;
  viewport: [number, number, number, number] | null;
  marks: [number, number, string, boolean][];
  area: [string, number, number, number, number] | null;
  answers: {
    [k: string]: string;
  };
  timed_out: boolean;
  pass_number: number;
  ai_on: boolean;
  level: number | null;
  card_open: boolean;
}
/**
 * What was on a reader's screen after each event, in the unturned image.
 */
export interface ReplayData {
  /**
   * @minItems 2
   * @maxItems 2
   */
  size: [number, number];
  frames: ReplayFrame[];
  boxes: [number, number, number][];
}
export interface Shown {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "shown";
  window_width: number;
  window_height: number;
  pixel_ratio: number;
  ai_on: boolean;
  level: number | null;
}
export interface MarkAdded {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "mark_added";
  mark: string;
  x: number;
  y: number;
  via: "mouse" | "touch" | "pen" | "key" | "undo";
  box?: number | null;
  label?: string | null;
  restores?: string | null;
}
export interface MarkRemoved {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "mark_removed";
  mark: string;
  via: "mouse" | "touch" | "pen" | "key" | "undo";
}
export interface MarkRated {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "confidence";
  mark: string;
  confidence: number;
  via: "mouse" | "touch" | "pen" | "key" | "undo";
}
export interface MarkClassed {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "mark_class";
  mark: string;
  label: string;
  via: "mouse" | "touch" | "pen" | "key" | "undo";
}
export interface AreaPlaced {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  x: number;
  y: number;
  width: number;
  height: number;
  kind: "area";
}
export interface Answered {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "answer";
  question: string;
  value: string | null;
  via: "mouse" | "touch" | "pen" | "key" | "undo";
}
export interface AiSwitched {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "ai";
  on: boolean;
}
export interface SensitivitySet {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "sensitivity";
  level: number;
}
export interface ViewportMoved {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "viewport";
  x: number;
  y: number;
  width: number;
  height: number;
  magnification?: number | null;
  sharp?: boolean | null;
}
export interface CardToggled {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "card_opened" | "card_closed";
  box: number;
}
export interface Presence {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "hidden" | "visible" | "paused" | "resumed" | "tick" | "time_up";
}
export interface Submit {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "submit";
  /**
   * @maxItems 2000
   */
  marks: FinalMark[];
  unassessable?: boolean;
  reason?: string | null;
  area?: FinalArea | null;
  answers?: {
    [k: string]: string;
  } | null;
}
export interface FinalMark {
  id: string;
  x: number;
  y: number;
  confidence?: number | null;
  label?: string | null;
}
export interface FinalArea {
  x: number;
  y: number;
  width: number;
  height: number;
}
export interface Opening {
  reader: string;
}
export interface SeenNotices {
  reader: string;
  /**
   * @maxItems 500
   */
  seen: number[];
}
export interface Batch {
  reader: string;
  load: number | null;
  /**
   * @maxItems 500
   */
  events: (
    | Shown
    | MarkAdded
    | MarkRemoved
    | MarkRated
    | MarkClassed
    | AreaPlaced
    | Answered
    | AiSwitched
    | SensitivitySet
    | ViewportMoved
    | CardToggled
    | Presence
    | Submit
  )[];
}
export interface Presses {
  reader: string;
  /**
   * @maxItems 500
   */
  events: KeyPress[];
}
/**
 * A reader's decision on one cell of their queue.
 */
export interface KeyPress {
  reading: string;
  load: number;
  seq: number;
  kind: "yes" | "no" | "undo";
  seconds: number;
}
export interface Clicks {
  seat: string;
  /**
   * @maxItems 500
   */
  events: Click[];
}
/**
 * What an annotator did. A submit finishes an image, or gives the verdict on a cell.
 */
export interface Click {
  reading: string;
  load: number;
  seq: number;
  ms: number;
  kind: "mark_added" | "mark_removed" | "submit";
  mark?: string;
  x?: number;
  y?: number;
  verdict?: ("yes" | "no" | "equivocal") | null;
}

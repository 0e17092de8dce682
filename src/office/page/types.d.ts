// The shapes that the page's modules share. Only the type checker reads this file.
// States are plain strings, because a newer server may send one that this page does not know.

type Criteria = { passed: number; total: number };
type ChangedTest = { kind: string; name: string; reason: string; diff: string };
type Weakening = { kind: string; subject: string; detail: string };
type TestNotes = { changedTests: ChangedTest[]; weakened: Weakening[]; flaky: string[] };
type Proof = TestNotes & { criteria: Criteria; verify: string | null; review: string | null };
type Concern = { kind: string; commits: string[]; branch: string };
/** Each kind has only some of the fields. */
type Reason = Record<
  "kind" | "worktree" | "target" | "why" | "place" | "code" | "files" | "task" | "subtask" | "verifier" | "holder", string
> & { concerns: Concern[]; savedIn: string[]; hasCopy: boolean };
type Sentence = { text: string; reason: Reason; command: string | null };
type Need = Sentence & { kind: string };
type Task = Proof & { id: string; title: string; status: string; phase: string; commands: string[] };
type Repository = { id: string; name: string; path: string; problem: string | null };

type Agent = {
  id: string;
  name: string;
  harness: string;
  role: string;
  phase: string;
  status: string;
  worktree: string | null;
  taskId: string | null;
  narration: { kind: string; path: string } | null;
  changedPaths: string[];
  changedCount: number;
  commands: string[];
};

type Room = Proof & {
  id: string;
  repositoryId: string;
  repository: string;
  kind: string;
  name: string;
  title: string | null;
  harness: string;
  worktree: string | null;
  phase: string;
  status: string;
  lastActivity: number;
  closedAt: number | null;
  taskId: string | null;
  needs: Need[];
  fates: Sentence[];
  commands: string[];
  agents: Agent[];
  tasks: Task[];
};

type TurnedOff = { id: string; path: string; isOwnChoice: boolean; command: string };
type Snapshot = { generatedAt: number; repositories: Repository[]; rooms: Room[]; turnedOff: TurnedOff[] };
type Outage = "stopped" | "slow";

/** What a view shows. Without a room it covers every room that the filter lets through. */
type View = { kind: string; room?: string; subject?: string };

// The scene is measured in art pixels. A character's position is the point between its feet.
type Point = { x: number; y: number };
type Rect = Point & { w: number; h: number };
type Facing = "up" | "down" | "left" | "right";
type Art = HTMLCanvasElement;
type Stroke = (colour: string, x: number, y: number, w: number, h: number) => void;
type Pen = { box: Stroke; pill: Stroke; oval: Stroke };

/** A piece of furniture. `lit` alternates with `art` while someone works in `phase`, or always without one. */
type Prop = Rect & { art: Art; lit?: Art; phase?: string };
type Area = Rect & { phase: string; desks: number };

/** One cell of the building: a room, or a lounge when `id` is null. */
type Cell = Rect & { id: string | null; seed: number; doorAbove: boolean; door: Rect; areas: Area[]; props: Prop[] };

type Plan = {
  w: number;
  h: number;
  scale: number;
  building: Rect;
  cells: Cell[];
  halls: Rect[];
  spine: Rect | null;
  props: Prop[];
  floors: Rect[];
};

/** Where a character stands, how wide its label may be, and how far below its feet the label hangs. */
type Spot = Point & { space: number; drop: number; crowded?: boolean };
type Walker = Point & { facing: Facing };
type Actor = Walker & { agent: Agent; cell: Cell; spot: Spot; route: Point[] };
type Look = { skin: string; hair: string; cut: number; top: string; trim: string; legs: string; extra: number };

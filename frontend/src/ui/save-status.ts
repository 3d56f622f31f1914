import { serverDiskIsFull } from "../sync/api";
import type { Outbox } from "../sync/outbox";
import { byId, setText } from "./dom";
import { hint } from "./hint";

const STATUSES = {
  saved: ["Saved", "The server has all your marks."],
  saving: ["Saving…", "Your marks are on their way to the server."],
  offline: ["Offline", "Your marks are kept in this browser, and sent when the server answers."],
  unsent: ["Not sent", "Your marks are kept in this browser until the server takes them."],
} as const;
const DISK_FULL = [
  "Disk full",
  "Your marks are kept in this browser until the server has space. Tell the study's organiser.",
] as const;

/** "Saving…" is about marks and submits. Pans and zooms would make it flicker all day. */
export function showSaveStatus(outbox: Outbox, unconfirmed: boolean): void {
  let status: keyof typeof STATUSES = outbox.holdsWork || unconfirmed ? "saving" : "saved";
  if (outbox.fault) status = outbox.fault === "offline" ? "offline" : "unsent";
  const full = outbox.fault === "server" && serverDiskIsFull();
  const [label, explanation] = full ? DISK_FULL : STATUSES[status];
  const { status: before } = byId("save").dataset;
  if (status === "offline" && before !== status) hint(`No connection. ${explanation}`);
  setText("save", label);
  byId("save").dataset.status = status;
  byId("save").title = explanation;
}

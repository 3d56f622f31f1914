import type { EventsAnswer, LoggedEvent, OpenAnswer } from "../protocol";

/** Why the server will never store this reader's events again. */
export type Ending = "withdrawn" | "locked";

export type Fault = "offline" | "server" | "signed-out" | "rejected" | "too-large" | Ending;

export const isEnding = (fault: unknown): fault is Ending =>
  fault === "withdrawn" || fault === "locked";

class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly ending?: Ending,
  ) {
    super(`The server answered ${status}`);
  }
}

export function faultOf(error: unknown): Fault {
  if (!(error instanceof Refusal)) return "offline";
  if (error.ending) return error.ending;
  if (error.status === 401 || error.status === 403) return "signed-out";
  if (error.status === 413) return "too-large";
  return error.status === 400 ? "rejected" : "server";
}

let diskFull = false;

/** The server's last word on storing anything was that it has no room. The fault is "server". */
export const serverDiskIsFull = (): boolean => diskFull;

const TIMEOUT_MS = 20_000;
// Browsers allow 64 kB in all to requests that outlive their page.
const KEEPALIVE_CHARACTERS = 16_000;

export async function request(url: string, init: RequestInit = {}): Promise<Response> {
  const response = await fetch(url, {
    // A hospital proxy's login page must never pass for our server's "stored".
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...init,
  });
  if (init.method === "POST") diskFull = response.status === 507;
  if (response.status === 200) return response;
  // Work is given up on our server's own word, never on a status that a proxy might send.
  const said =
    response.status === 410
      ? await response.json().then(
          (body: { ended?: unknown }) => body.ended,
          () => {},
        )
      : undefined;
  throw new Refusal(response.status, isEnding(said) ? said : undefined);
}

export async function getJson<T>(url: string): Promise<T> {
  return (await (await request(url)).json()) as T;
}

export async function post<T extends object>(path: string, content: object, expected: keyof T) {
  const body = JSON.stringify(content);
  const response = await request(path, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      // Read each time: signing in again, in another tab, changes it.
      "X-CSRFToken": /(?:^|; )metaphase_csrf=([^;]*)/.exec(document.cookie)?.[1] ?? "",
    },
    body,
    keepalive: document.visibilityState === "hidden" && body.length < KEEPALIVE_CHARACTERS,
  });
  const answer = (await response.json()) as T;
  if (!(expected in answer)) throw new Error("That answer is not the study server's");
  return answer;
}

export const openRoom = (reader: string) => post<OpenAnswer>("/read/api/open", { reader }, "load");

export const sendEvents = (reader: string, load: number | null, events: LoggedEvent[]) =>
  post<EventsAnswer>("/read/api/events", { reader, load, events }, "refused");

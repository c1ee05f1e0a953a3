// What doorkeep's own JavaScript is given. Each file is one function, which `part` compiles.

/** The functions of native.rs. */
interface Native {
  requestsAtOnce: number;
  /** Sends an event, when the script next waits or else at once. False if it is too long. */
  send(json: string, atOnce: boolean): boolean;
  part<Name extends keyof Parts>(name: Name): (core: Core) => Parts[Name];
  parseUrl(text: string, base: string | undefined): string[] | undefined;
  changeUrl(href: string, part: string, value: string): string[] | undefined;
  parsePair(pair: string): [string, string];
  escapeQuery(text: string): string;
  encode(text: string): Uint8Array;
  /** Reads bytes, given in base64, as UTF-8. */
  decode(base64: string): string;
  randomByte(): number;
}

/** What the prelude gives the other parts. */
interface Core {
  native: Native;
  part<Name extends keyof Parts>(name: Name): Parts[Name];
  /** Sends an event at once. */
  tell(event: object): void;
  /** Asks the server for something, on behalf of the call in progress. */
  request(request: object): Promise<any>;
  /** Names the call's next question, the same on every replay. */
  nextKey(): string;
  /** Ends the call with an exception. */
  fail(error: unknown): void;
}

interface Parts {
  context: Omit<Context, "caller"> & { pieces(result: ToolResult): unknown[] };
  describe: (found: Found, settings: string[]) => object;
  format: { format(values: unknown[]): string; explain(error: unknown): string; console: Console };
  timers: Timers;
  web: Record<"URL" | "URLSearchParams" | "TextEncoder" | "TextDecoder" | "crypto", any>;
}

interface Timers {
  setTimeout: typeof setTimeout;
  setInterval: typeof setInterval;
  clearTimeout: typeof clearTimeout;
  clearInterval: typeof clearInterval;
  /** Milliseconds until the next one, if there is one. */
  next(): number | undefined;
  /** Runs the first that was due at `now`, if there is one. */
  fire(now: number): boolean;
  clear(): void;
}

/** A file's tool. */
interface Found {
  /** The name that it is exported by. */
  name: string;
  /** The object, or the class. */
  exported: any;
  /** The object, or an instance of the class. */
  self: any;
  handler: (params: unknown, ctx: Context) => unknown;
}

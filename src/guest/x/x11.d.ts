/** The part of the `x11` package that the guest uses. The package has no declarations of its own. */
declare module 'x11' {
  import type { EventEmitter } from 'node:events';
  import type { Duplex } from 'node:stream';

  /** Returning true marks an error as handled. */
  export type Callback<T> = (error: Error | null | undefined, value: T) => unknown;

  interface Area {
    x: number;
    y: number;
    width: number;
    height: number;
  }

  export type XEvent =
    | { name: 'DamageNotify'; damage: number; area: { x: number; y: number; w: number; h: number } }
    | { name: 'PropertyNotify'; wid: number; atom: number; state: number; time: number }
    | { name: 'ClientMessage'; wid: number; message_type: number; data: number[] }
    | { name: 'SelectionNotify'; requestor?: undefined; window: number; owner: number }
    | { name: 'SelectionNotify'; requestor: number; target: number; property: number }
    | { name: 'CreateNotify' | 'DestroyNotify' | 'UnmapNotify' }
    | { name: 'MapNotify'; wid: number; overrideRedirect: boolean }
    | SelectionRequest;

  export interface SelectionRequest {
    name: 'SelectionRequest';
    time: number;
    requestor: number;
    selection: number;
    target: number;
    property: number;
  }

  type SentEvent =
    | (Omit<SelectionRequest, 'name'> & { name: 'SelectionNotify' })
    | { name: 'MappingNotify'; request: number; firstKeyCode: number; count: number };

  export interface CursorImage extends Area {
    xhot: number;
    yhot: number;
    cursorImage: Buffer;
  }

  export interface Recorded {
    category: number;
    clientSwapped: boolean;
    xidBase: number;
    data: Buffer;
  }

  interface Span {
    first: number;
    last: number;
  }

  interface RecordRange {
    coreRequests?: Span;
    extRequests?: { major: Span; minor: Span };
    clientDied?: boolean;
  }

  export interface Extensions {
    damage: {
      ReportLevel: { RawRectangles: number; NonEmpty: number };
      Create(damage: number, drawable: number, level: number): void;
      Destroy(damage: number): void;
      Subtract(damage: number, repair: number, parts: number): void;
    };
    fixes: {
      CreateRegion(region: number, rectangles: Area[]): void;
      FetchRegion(region: number, callback: Callback<{ rectangles: Area[] }>): void;
      SelectionEventMask: { SetSelectionOwner: number };
      SelectSelectionInput(window: number, selection: number, mask: number): void;
      GetCursorImage(callback: Callback<CursorImage>): void;
    };
    xtest: Record<
      'KeyPress' | 'KeyRelease' | 'ButtonPress' | 'ButtonRelease' | 'MotionNotify' | 'majorOpcode',
      number
    > & {
      FakeInput(type: number, detail: number, delay: number, root: number, x: number, y: number): void;
    };
    res: {
      QueryClientIds(
        specs: { client: number; mask: number }[],
        callback: Callback<{ client: number; value: number[] }[]>,
      ): void;
      QueryResourceBytes(
        client: number,
        specs: { resource: number; type: number }[],
        callback: Callback<{ resource: number }[]>,
      ): void;
    };
    record: {
      CS: { FutureClients: number };
      Category: { StartOfData: number; ClientDied: number };
      CreateContext(context: number, header: 0, clients: number[], ranges: RecordRange[]): void;
      RegisterClients(context: number, header: 0, clients: number[], ranges: RecordRange[]): void;
      EnableContext(context: number, onData: (recorded: Recorded) => void, callback: Callback<void>): void;
    };
    xinput: {
      majorOpcode: number;
      firstEvent: number;
      XIQueryDevice(device: number, callback: Callback<{ deviceId: number; name: string }[]>): void;
    };
  }

  export interface Client extends EventEmitter {
    atoms: Record<string, number>;
    require<Name extends keyof Extensions>(name: Name, callback: Callback<Extensions[Name]>): void;
    seq_num: number;
    /**
     * By sequence number: a parser, a callback, whether several replies are expected, and the replies received so far.
     */
    replies: Record<number, unknown[]>;
    pack_stream: { put(bytes: Buffer): void; submit(awaitsReply: boolean): void };
    QueryExtension(name: string, callback: Callback<{ majorOpcode: number; firstEvent: number }>): void;
    CreatePixmap(id: number, drawable: number, depth: number, width: number, height: number): void;
    KillClient(resource: number): void;
    MapWindow(window: number): void;
    UnmapWindow(window: number): void;
    SetInputFocus(window: number, revertTo: number): void;
    GetWindowAttributes(window: number, callback: Callback<{ mapState: number; allEventMasks: number }>): void;
    GetSelectionOwner(selection: number, callback: Callback<number>): void;
    DeleteProperty(window: number, property: number): void;
    DestroyWindow(window: number): void;
    GetImage(
      format: number,
      drawable: number,
      x: number,
      y: number,
      width: number,
      height: number,
      planes: number,
      callback: Callback<{ data: Buffer }>,
    ): void;
    AllocID(): number;
    ReleaseID(id: number): void;
    InternAtom(onlyIfExists: boolean, name: string, callback: Callback<number>): void;
    CreateWindow(id: number, parent: number, x: number, y: number, width: number, height: number): void;
    ChangeWindowAttributes(window: number, values: { eventMask?: number; backgroundPixel?: number }): void;
    ClearArea(window: number, x: number, y: number, width: number, height: number, exposures: number): void;
    GrabServer(): void;
    UngrabServer(): void;
    GetInputFocus(callback: Callback<{ focus: number }>): void;
    QueryTree(window: number, callback: Callback<{ parent: number; children: number[] }>): void;
    QueryPointer(
      window: number,
      callback: Callback<{ rootX: number; rootY: number; child: number; keyMask: number }>,
    ): void;
    GetKeyboardMapping(first: number, count: number, callback: Callback<number[][]>): void;
    ChangeKeyboardMapping(first: number, keysymsPerKeycode: number, keysyms: number[]): void;
    GetAtomName(atom: number, callback: Callback<string>): void;
    GetProperty(
      remove: number,
      window: number,
      property: number,
      type: number,
      offsetWords: number,
      lengthWords: number,
      callback: Callback<{ type: number; data: Buffer; bytesAfter: number }>,
    ): void;
    ChangeProperty(
      mode: number,
      window: number,
      property: number,
      type: number,
      bits: 8 | 32,
      data: Buffer | number[],
    ): void;
    GetGeometry(window: number, callback: Callback<{ width: number; height: number }>): void;
    TranslateCoordinates(
      from: number,
      to: number,
      x: number,
      y: number,
      callback: Callback<{ destX: number; destY: number; child: number }>,
    ): void;
    SetSelectionOwner(owner: number, selection: number): void;
    ConvertSelection(requestor: number, selection: number, target: number, property: number): void;
    SendEvent(to: number, propagate: 0, mask: 0, event: SentEvent): void;
    SendClientMessage(to: number, about: number, type: number, format: 32, data: number[], mask?: number): void;
  }

  export interface Display {
    client: Client;
    screen: [{ root: number }];
    resource_base: number;
    resource_mask: number;
    min_keycode: number;
    max_keycode: number;
  }

  const x11: {
    createClient(
      options: { stream: Duplex; display: string; bufferRequests: { flushOnReply: boolean } },
      callback: Callback<Display>,
    ): Client;
    eventMask: Record<'Exposure' | 'PropertyChange' | 'StructureNotify' | 'SubstructureNotify', number>;
  };
  export default x11;
}

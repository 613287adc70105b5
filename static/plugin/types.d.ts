/** The plug-in's public options, methods and events. */

/** Loose enough for OpenSeadragon 6's own types and for `@types/openseadragon`. */
export interface OpenSeadragonViewer {
  world: object;
  viewport: object;
}

/** An instance of OpenSeadragon's `TileSource` that knows its size: not a URL or a descriptor. */
export interface TileSource {
  dimensions: { x: number; y: number };
  getTileUrl(level: number, x: number, y: number): unknown;
}

/** How many bytes to spend on tiles that may never be shown. */
export type Budget = "thrifty" | "balanced" | "generous";

/** What `configure` can change while the viewer runs. */
export interface PredictionOptions {
  /** Default, and with null: "balanced", or "thrifty" when the browser sends Save-Data. */
  budget?: Budget | null;
  /** Set to false to send no samples and guess from the view and the cursor alone. Default: true. */
  predictions?: boolean;
  /** The horizons, in ms, that "prediction" events carry. Default: the service's. */
  horizons?: number[];
  /** Ask for the fitted stroke in "prediction" events. Default: false. */
  stroke?: boolean;
  /** A pseudonym that labels recordings. */
  person?: string;
  /** A label for recordings, such as the stain. */
  tag?: string;
}

export interface Options extends PredictionOptions {
  /** The service's base URL, which may be relative. Without it nothing is predicted. */
  service?: string | URL;
  /** The service's access token, or the key of a signed link. */
  token?: string;
  /** The size of the tile store. Default: 128. */
  memoryMb?: number;
  /** Opens both sockets in place of the browser's own class. */
  WebSocket?: new (url: string, protocols: string[]) => object;
  /**
   * Another viewer's plug-in, whose sockets, store, budget and settings this one then shares.
   * `service`, `token`, `memoryMb` and `WebSocket` are then ignored.
   */
  shareWith?: Foreslide;
}

/** Why a tile is wanted, most urgent first. */
export type Tier = "visible" | "path" | "ring" | "forecast" | "backdrop";

export interface TileInfo {
  /** OpenSeadragon's TiledImage. */
  image: any;
  level: number;
  x: number;
  y: number;
  /** The tier in which the tile was requested. */
  tier: Tier;
}

export interface Sample {
  /** In ms. The clock skips ahead when the pointer reappears somewhere else. */
  t: number;
  /** In CSS pixels from the viewer's top left corner. */
  x: number;
  y: number;
  buttons: number;
  path: [t: number, x: number, y: number][];
  gesture: "hover" | "canvas" | "navigator" | "touch";
  view: {
    x: number;
    y: number;
    zoom: number;
    width: number;
    height: number;
    rotation?: number;
    flip?: boolean;
  };
}

/** The service's reply, as the protocol reference describes it. */
export interface Prediction {
  t: number;
  horizons: { ms: number; dx: number; dy: number; r90: number }[];
  view?: any;
  stroke?: any;
}

export interface Stats {
  /** A socket that was closed for being idle counts as connected: it reopens when needed. */
  predictor: "connected" | "disconnected" | "off";
  transport: "socket" | "http";
  /** Whether a tile server's refusal has paused prefetching. */
  paused: boolean;
  /** The budget in force. */
  budget: Budget;
  /** Tiles that were already here when they came into view. */
  hits: number;
  misses: number;
  /** Null until a tile has come into view. */
  hitRate: number | null;
  /** Tiles downloaded, and how many of them were requested before they were in view. */
  downloaded: number;
  prefetched: number;
  /** A loader that hides its byte count, as `<img>` does, counts 15 KB a tile. */
  downloadedBytes: number;
  /** Prefetched and not shown so far. */
  unusedBytes: number;
  storedBytes: number;
  /** Tiles that are wanted and not here yet. */
  pending: number;
  rttMs: number;
  mbitPerSecond: number;
  /** The plug-in's own time on the main thread, and the frames drawn meanwhile. */
  workMs: number;
  frames: number;
}

export interface Events {
  prediction: CustomEvent<{ prediction: Prediction; sample: Sample }>;
  tile: CustomEvent<TileInfo & { state: "requested" | "arrived" | "shown" | "dropped" }>;
  /** A socket opened or closed, or prefetching was paused. */
  status: Event;
  /** The service says that an image's file was replaced. No more of its tiles are requested. */
  "slide-changed": CustomEvent<{ image: any }>;
}

export interface Foreslide {
  /** Stop, free the store and restore the viewer's options. Destroying the viewer does so too. */
  detach(): void;
  /** Options that are left out keep their value. */
  configure(options: PredictionOptions): void;
  /** Fetch the whole-slide views of slides that may be opened next, likeliest first. */
  prefetchOverviews(tileSources: TileSource[]): void;
  /** Keep fetching the present view from other images of the same size, such as focal planes. */
  prefetchPlanes(tileSources: TileSource[]): void;
  stats(): Stats;
  /** List the sharp tiles that were requested ahead and have not been shown. */
  prefetchedTiles(): (TileInfo & { ready: boolean })[];
  addEventListener<Name extends keyof Events>(
    name: Name,
    listener: (event: Events[Name]) => void,
    options?: AddEventListenerOptions,
  ): void;
  removeEventListener<Name extends keyof Events>(
    name: Name,
    listener: (event: Events[Name]) => void,
  ): void;
}

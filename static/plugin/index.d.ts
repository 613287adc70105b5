/** The types of index.js. */

import type { Foreslide, OpenSeadragonViewer, Options } from "./types.js";

export type * from "./types.js";

/** Add Foreslide to an OpenSeadragon 5 or 6 viewer, before or after it opens an image. */
export function attach(viewer: OpenSeadragonViewer, options?: Options): Foreslide;

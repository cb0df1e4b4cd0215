// The sources of data that a job may lack. The other views know them only through this list.
import { filesSource } from "./sources/files.js";
import { gpuSource } from "./sources/gpu.js";
import { statesSource } from "./sources/states.js";

/** @type {Source[]} */
export const SOURCES = [gpuSource, statesSource, filesSource];

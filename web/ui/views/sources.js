// The sources of data that a job may lack. The other views know them only through this list.
import { gpuSource } from "./sources/gpu.js";

/** @type {Source[]} */
export const SOURCES = [gpuSource];

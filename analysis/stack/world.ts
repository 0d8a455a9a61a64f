export type { CodeModule, PhysicalFrame } from '../target-reader';

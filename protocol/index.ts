// What the supervisor and the worker say to each other. Results are in their public shape, so front ends pass them on.
// In results, a string under the key `file`, or one that ends in `_path`, is a path, which the supervisor translates.
export * from './arguments';
export * from './history';
export * from './inspect';
export * from './kernel';
export * from './live';
export * from './managed';
export * from './messages';
export * from './operations';
export * from './target';
export * from './trace';
export * from './values';

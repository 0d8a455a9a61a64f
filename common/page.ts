/** The part of a list that a caller has asked for. */
export function pageOf<T>(items: T[], { start = 0, limit = Infinity }: { start?: number; limit?: number }): T[] {
  return items.slice(start, start + limit);
}

function isDisposable(value: unknown): value is Disposable {
  return typeof value === 'object' && value !== null && Symbol.dispose in value;
}

/** Results by key. Clearing it disposes of those that can be. */
export class Cache {
  private readonly entries = new Map<string, unknown>();

  get<T>(key: string, compute: () => T): T {
    if (this.entries.has(key)) return this.entries.get(key) as T;
    const value = compute();
    this.entries.set(key, value);
    return value;
  }

  get isEmpty(): boolean {
    return this.entries.size === 0;
  }

  clear(): void {
    for (const value of this.entries.values()) if (isDisposable(value)) value[Symbol.dispose]();
    this.entries.clear();
  }
}

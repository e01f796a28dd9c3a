// The parts of the API's replies that the console reads. v1/openapi.json describes them all.

/** @typedef {{ code: string, message: string, line?: number, column?: number }} WireError */
/** @typedef {{ kind: string, message: string }} Warning */
/** @typedef {"default" | "monotonic"} Strength */
/** @typedef {{ sentence: string, strength: Strength }} Belief */

/**
 * What a view adds to a reply.
 * @typedef {{ revisions?: Record<string, number>, satisfiable?: boolean, stalled?: WireError }} Standing
 */

/** @typedef {Belief & { bindings: Record<string, string>, contested: boolean }} Answer */
/** @typedef {Standing & { answers: Answer[], variables?: string[], total: number, cursor?: string, warnings: Warning[], revision: number }} Answers */

/**
 * @typedef {object} Premise
 * @property {string} sentence
 * @property {string} context
 * @property {string} [source]
 * @property {string} [author]
 * @property {string} [note]
 * @property {string} [time]
 * @property {number} [revision]
 * @property {string} [expires]
 */

/**
 * @typedef {object} Step
 * @property {string} sentence
 * @property {Strength} strength
 * @property {string} by
 * @property {string} [rule]
 * @property {string} [rule_name]
 * @property {Premise[]} [stated]
 * @property {number[]} [from]
 * @property {string[]} [checks]
 * @property {string} [shard]
 * @property {boolean} [cut]
 */

/** @typedef {{ kind: string, members: string[], grounds: string[], conflict?: boolean }} Clash */
/** @typedef {Clash & { proofs?: Step[][] }} ExplainedClash */
/** @typedef {{ rule: string, rule_name?: string, matched?: string[], failed: string }} NearMiss */

/**
 * @typedef {object} Cause
 * @property {string} message
 * @property {ExplainedClash} [nogood]
 * @property {string[]} [rests_on]
 * @property {string} [rule]
 * @property {string} [guard]
 * @property {string[]} [matched]
 * @property {Step[][]} [proofs]
 * @property {NearMiss[]} [nearest]
 */

/**
 * @typedef {object} Finding
 * @property {string} sentence
 * @property {boolean} believed
 * @property {boolean} [contested]
 * @property {Step[]} [proof]
 * @property {Cause} [cause]
 * @property {ExplainedClash[]} [clashes]
 */
/** @typedef {Finding & Standing & { others?: Finding[], warnings?: Warning[] }} Explanation */

/**
 * @typedef {object} Violation
 * @property {string} kind
 * @property {string} sentence
 * @property {string} message
 * @property {boolean} [doubt]
 * @property {string} [rule]
 * @property {string} [rule_name]
 * @property {string[]} [facts]
 * @property {string} [remedy]
 * @property {string} [shard]
 */

/** @typedef {{ representative: string, symbols: string[], grounds: string[] }} Merge */
/** @typedef {Standing & { conflicts: Clash[], dilemmas: Clash[], merges: Merge[], violations: Violation[], cursor?: string, warnings?: Warning[] }} Report */
/** @typedef {{ sentence: string, kept: "all" | "some" | "none" | "unknown", believed: boolean }} Verdict */
/** @typedef {{ resolved: boolean, stopped?: string, facts: Verdict[] }} Resolution */

/**
 * @typedef {object} Changes
 * @property {Belief[]} added
 * @property {Belief[]} removed
 * @property {number} added_count
 * @property {number} removed_count
 * @property {boolean} [truncated]
 * @property {{ opened: Clash[], closed: Clash[] }} [clashes]
 * @property {Violation[]} [doubts] Those that a preview opens.
 * @property {Violation[]} [doubts_opened]
 * @property {Violation[]} [doubts_closed]
 */
/** @typedef {Changes & { revision: number, absent: number, warnings?: Warning[], plan: { draft: string } }} Preview */

/** @typedef {{ sentences: number, columns?: { name: string, type: string }[], sample: string[], notes?: string[] }} FileReading */

/** @typedef {{ rule: string, name?: string, steps: number, firings: number }} RuleCost */
/** @typedef {{ name: string, length: number, denied?: boolean, stated: number, concluded: boolean }} PredicateUse */
/** @typedef {{ rules: RuleCost[], predicates: { name: string, facts: number }[], uses: PredicateUse[], columns?: Record<string, string[]> }} Profile */

/**
 * @typedef {object} ShardStatus
 * @property {string} leader
 * @property {number} revision
 * @property {{ leader: boolean, reachable: boolean }[]} replicas
 * @property {{ premises: number, facts: number, doubts?: number }} counts
 * @property {{ heap_bytes: number }} memory
 * @property {{ id: string, kind: string, age: string }[]} [running]
 */

/** @typedef {{ shard: string, slots: number, premises: number, revision: number, reachable: boolean, problem?: string }} Member */
/** @typedef {{ to: string[], phase: string, slots: number, slots_copied: number, facts_copied: number, waiting_for?: string[] }} Move */
/** @typedef {{ predicate: string, place: "common" | "local" | "global", why: string }} Placed */

/**
 * @typedef {object} ViewStatus
 * @property {{ shard: string, context?: string }[]} shards
 * @property {string[]} [boundary]
 * @property {string} [common] The shard that holds a partitioned view's rules.
 * @property {Record<string, number>} [keys]
 * @property {{ members: Member[], move?: Move }} [partitions]
 * @property {Record<string, number>} revisions
 * @property {boolean} satisfiable
 * @property {WireError} [stalled]
 * @property {number} facts
 * @property {number} [doubts]
 */

/**
 * A shard's revision, or those of a view's shards.
 * @typedef {number | Record<string, number>} Position
 */
/** @typedef {{ shard?: string, revision: number, time: string, kind?: string, reverts?: number, source?: string, author?: string, note?: string }} WriteInfo */
/** @typedef {WriteInfo & { added: Premise[], removed: Premise[], added_count: number, removed_count: number, truncated?: boolean }} LoggedWrite */
/** @typedef {{ writes: LoggedWrite[], cursor?: string, oldest: number }} Log */
/** @typedef {Changes & { from: Position, to: Position, doubtful?: boolean, cursor?: string, warnings: Warning[] }} Diff */
/** @typedef {{ sentence: string, from: Position, to?: Position, began?: WriteInfo, ended?: WriteInfo, contested?: boolean, doubtful?: boolean }} Span */
/** @typedef {{ spans: Span[], since: Position, until: Position, total: number, cursor?: string, warnings: Warning[] }} Timeline */

export {};

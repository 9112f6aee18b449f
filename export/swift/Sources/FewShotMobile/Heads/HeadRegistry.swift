import Foundation

/// Every kind of head that this process can run, by name.
public final class HeadRegistry: @unchecked Sendable {
    private static let shared = HeadRegistry()

    private let lock = NSLock()
    private var kinds: [HeadKind] = [FocusHead.kind, ClassMeanHead.linear, ClassMeanHead.distance]

    private init() {}

    /// Adds a kind. Call it once, before opening a bundle that requires it.
    public static func register(_ kind: HeadKind) throws {
        try shared.lock.withLock {
            guard kind.name != GraphHead.name, !shared.kinds.contains(where: { $0.name == kind.name }) else {
                throw FewShotError(.invalidInput, "There is a head called \(kind.name) already.")
            }
            shared.kinds.append(kind)
        }
    }

    private static var all: [HeadKind] { shared.lock.withLock { shared.kinds } }

    static var names: [String] { [GraphHead.name] + all.map(\.name) }

    /// That of `head:graph` is made from the manifest's own program.
    static func kind(of manifest: Manifest) throws -> HeadKind {
        try manifest.head.kind == GraphHead.name ? GraphHead.kind(of: manifest) : kind(named: manifest.head.kind)
    }

    static func kind(named name: String) throws -> HeadKind {
        guard let kind = all.first(where: { $0.name == name }) else {
            throw FewShotError(.unsupported, "The bundle needs head:\(name), which this version lacks.")
        }
        return kind
    }
}

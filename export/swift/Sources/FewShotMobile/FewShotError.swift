import Foundation

/// Everything that the package throws, apart from `CancellationError`.
///
/// `localizedDescription` is one sentence that names the cause. Later versions may add kinds, so a
/// `switch` over `kind` needs a `default`.
public struct FewShotError: Error, Equatable, Sendable, LocalizedError, CustomStringConvertible {
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        public let description: String

        /// A file is missing, or cannot be read or written.
        public static let file = Kind(description: "file")
        /// A bundle is incomplete, or differs from its manifest.
        public static let damagedBundle = Kind(description: "damagedBundle")
        /// A file is not a profile, or part of it is lost. `Profile.recover(from:)` may help.
        public static let damagedProfile = Kind(description: "damagedProfile")
        /// A file needs a newer version of this package, or is for another runtime, or a bundle has no finder.
        public static let unsupported = Kind(description: "unsupported")
        public static let unreadablePhoto = Kind(description: "unreadablePhoto")
        /// A name is empty, too long or taken, or another argument is out of range.
        public static let invalidInput = Kind(description: "invalidInput")
        /// No object has that name, or no photo that id.
        public static let notFound = Kind(description: "notFound")
        public static let nothingTaught = Kind(description: "nothingTaught")
        /// The input is past one of the limits in docs/specifications/formats.md.
        public static let tooLarge = Kind(description: "tooLarge")
        /// A graph failed to load or run, or gave numbers that are not finite.
        public static let graphFailed = Kind(description: "graphFailed")
    }

    public let kind: Kind
    public let description: String

    public var errorDescription: String? { description }

    public init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description.unicodeScalars.map(Self.printable).joined()
    }

    /// A file's name, or an object's, may hold control characters and the marks that reorder a line.
    private static func printable(_ scalar: Unicode.Scalar) -> String {
        switch scalar.value {
        case 0...0x1F, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: scalar.escaped(asASCII: true)
        default: String(scalar)
        }
    }

    static let nothingTaught = FewShotError(.nothingTaught, "Nothing is taught yet. Teach an object first.")
}

/// Runs `body`, and turns a foreign error into a `FewShotError` that starts with `context`.
func explaining<Value>(
    _ kind: FewShotError.Kind, _ context: @autoclosure () -> String, _ body: () throws -> Value
) throws -> Value {
    do {
        return try body()
    } catch let error as FewShotError {
        throw error
    } catch let error as CancellationError {
        throw error
    } catch let error as DecodingError {
        throw FewShotError(kind, "\(context()): \(error.summary).")
    } catch {
        throw FewShotError(kind, "\(context()): \(error.localizedDescription)")
    }
}

extension DecodingError {
    fileprivate var summary: String {
        func path(_ keys: [CodingKey]) -> String {
            keys.map { $0.intValue.map(String.init) ?? $0.stringValue }.joined(separator: ".")
        }
        switch self {
        case .keyNotFound(let key, let context):
            return "\(path(context.codingPath + [key])) is missing"
        case .typeMismatch(_, let context), .valueNotFound(_, let context), .dataCorrupted(let context):
            return context.codingPath.isEmpty ? "its JSON is not valid" : "\(path(context.codingPath)) is not valid"
        @unknown default:
            return "its JSON is not valid"
        }
    }
}

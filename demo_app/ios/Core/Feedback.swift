import Foundation

/// The ways in which the app reaches a person who is not looking at it.
@MainActor
protocol Feedback: AnyObject {
    /// Says this now, in place of whatever it is still saying.
    func say(_ text: String)
    /// For what VoiceOver reads by itself, such as an alert. It is said only when that is off.
    func sayAloud(_ text: String)
    func play(_ pulse: Pulse)
}

/// A short tone with a tap.
struct Pulse: Equatable, Sendable {
    /// In hertz.
    var pitch: Double
    /// From -1, the left ear, to 1.
    var pan = 0.0
    /// Of the tap, from 0 to 1.
    var strength: Double

    static let photoKept = Pulse(pitch: 880, strength: 0.6)
    static let recognised = Pulse(pitch: 660, strength: 1)

    /// The tone as a WAV file: 80 ms of 16-bit mono, faded at both ends so that it does not click.
    var wav: Data {
        let (rate, count) = (22_050, 1_764)
        var file = Data()
        func append(_ value: Int, bytes: Int) {
            file.append(contentsOf: (0..<bytes).map { UInt8(truncatingIfNeeded: value >> (8 * $0)) })
        }
        file.append(contentsOf: "RIFF".utf8)
        append(36 + 2 * count, bytes: 4)
        file.append(contentsOf: "WAVEfmt ".utf8)
        // The chunk's size, PCM, one channel, samples and bytes a second, bytes and bits a sample.
        for (value, bytes) in [(16, 4), (1, 2), (1, 2), (rate, 4), (2 * rate, 4), (2, 2), (16, 2)] {
            append(value, bytes: bytes)
        }
        file.append(contentsOf: "data".utf8)
        append(2 * count, bytes: 4)
        for sample in 0..<count {
            let fade = sin(Double.pi * Double(sample) / Double(count))
            let wave = sin(2 * Double.pi * pitch * Double(sample) / Double(rate))
            append(Int(16_000 * fade * wave), bytes: 2)
        }
        return file
    }
}

/// Decides when a hint that is worked out for every frame is worth saying.
struct Pacer {
    /// The seconds for which a hint must hold before it is said.
    private let settle: TimeInterval
    /// The seconds between two sayings, so that one is not cut off by the next.
    private static let gap = 1.5
    private static let lettersASecond = 16.0
    /// What that gap may shrink to after short words.
    private let shortestGap: TimeInterval
    /// The seconds after which a hint that still holds is said again.
    private let repeatAfter: TimeInterval

    private var current: (text: String?, since: TimeInterval) = (nil, 0)
    private var said: (text: String?, at: TimeInterval) = (nil, -.infinity)

    init(settle: TimeInterval = 0.5, repeatAfter: TimeInterval = 5, shortestGap: TimeInterval = Pacer.gap) {
        self.settle = settle
        self.repeatAfter = repeatAfter
        self.shortestGap = shortestGap
    }

    /// A person turns until the next words come, so those wait only until short ones have been said.
    static var forGuidance: Pacer { Pacer(settle: 0.25, shortestGap: 0.75) }

    mutating func due(_ text: String?, at time: TimeInterval) -> String? {
        if text != current.text { current = (text, time) }
        let saying = Double(said.text?.count ?? 0) / Pacer.lettersASecond
        let gap = min(max(saying, shortestGap), Pacer.gap)
        guard let text, time - current.since >= settle, time - said.at >= (text == said.text ? repeatAfter : gap)
        else { return nil }
        said = (text, time)
        return text
    }
}

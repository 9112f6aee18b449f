import Foundation

/// How far the whole picture has moved between frames, by phase correlation. It takes no network.
struct CameraMotion {
    /// Newest first.
    private var earlier: [Spectrum]

    init(first: Photo) { earlier = [Spectrum(first)] }

    /// What carries a box on to this next frame, in its pixels. Zero where that cannot be told.
    mutating func shift(to photo: Photo) -> Offset {
        let now = Spectrum(photo)
        for spectrum in earlier {
            guard let shares = now.shift(from: spectrum) else { continue }
            earlier = [now]
            return shares * Offset(Double(photo.width), Double(photo.height))
        }
        // This frame may be a bad one, so the next is also compared with the one before it.
        earlier = [now, earlier[0]]
        return .zero
    }
}

/// The Fourier transform of a small grey copy. At this size, products with the waves are quick enough.
private struct Spectrum {
    private typealias Line = (real: Vector, imaginary: Vector)

    private static let side = 96
    /// Equal pictures peak at 1. Three in four unrelated ones peak below this.
    private static let leastPeak = 0.08
    private static let tiny = 1e-6
    private static let cosines = waves(cos)
    private static let sines = waves(sin)
    /// Hann's, so that the frame's own edges do not match.
    private static let window: Vector = (0..<side).map { 0.5 - 0.5 * cos(2 * .pi * Double($0) / Double(side - 1)) }

    /// For each frequency across, those down. The upper half mirrors the lower, and is left out.
    private let lines: [Line]

    init(_ photo: Photo) {
        let (side, window) = (Spectrum.side, Spectrum.window)
        let grey: Vector = photo.grey(width: side, height: side).map { Double($0) }
        let mean = grey.sum / Double(grey.count)
        let rows: Matrix = zip(grey.split(every: side), window).map { row, weight in
            zip(row, window).map { ($0 - mean) * $1 * weight }
        }
        lines = (0...side / 2).map { across in
            let line = (rows.times(Spectrum.cosines[across]), rows.times(Spectrum.sines[across]).scaled(by: -1))
            return Spectrum.transform(line, sign: -1)
        }
    }

    /// In shares of the frame. Nil if the pictures have too little in common.
    func shift(from earlier: Spectrum) -> Offset? {
        let (side, half) = (Spectrum.side, Spectrum.side / 2)
        var agreement = Matrix(repeating: Vector(repeating: 0, count: side), count: side)
        for across in lines.indices {
            let line = Spectrum.transform(Spectrum.phases(of: lines[across], less: earlier.lines[across]), sign: 1)
            let weight = (across == 0 || across == half ? 1 : 2) / Double(side * side)
            for row in 0..<side {
                agreement[row].add(Spectrum.cosines[across], times: weight * line.real[row])
                agreement[row].add(Spectrum.sines[across], times: -weight * line.imaginary[row])
            }
        }
        var best = (peak: -Double.infinity, shift: Offset.zero)
        for down in -half..<half {
            for across in -half..<half {
                let value = agreement[(down + side) % side][(across + side) % side]
                if value > best.peak { best = (value, Offset(Double(across), Double(down))) }
            }
        }
        return best.peak < Spectrum.leastPeak ? nil : best.shift / Double(side)
    }

    /// One line times the conjugate of the other, with every length made 1.
    private static func phases(of later: Line, less earlier: Line) -> Line {
        var phases = later
        for index in 0..<side {
            let (a, b, c, d) = (
                later.real[index], later.imaginary[index], earlier.real[index], earlier.imaginary[index]
            )
            let real: Double = a * c + b * d
            let imaginary: Double = b * c - a * d
            let length = hypot(real, imaginary) + tiny
            phases.real[index] = real / length
            phases.imaginary[index] = imaginary / length
        }
        return phases
    }

    /// `sign` is that of the exponent: -1 forwards, and 1 back.
    private static func transform(_ line: Line, sign: Double) -> Line {
        (
            cosines.times(line.real).adding(sines.times(line.imaginary), times: -sign),
            cosines.times(line.imaginary).adding(sines.times(line.real), times: sign)
        )
    }

    private static func waves(_ wave: (Double) -> Double) -> Matrix {
        let turn: Vector = (0..<side).map { wave(2 * .pi * Double($0) / Double(side)) }
        return (0..<side).map { frequency in (0..<side).map { turn[frequency * $0 % side] } }
    }
}

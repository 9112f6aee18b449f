import Foundation

/// The thresholds of docs/specifications/naming.md, "Levelling".
private enum Levelling {
    static let dimBelow = 190.0
    static let power = 1.25
    static let mostGain = 5.0
    static let mostTint = 1.8
    /// Not all of it, since the tint may be the colour of the things themselves.
    static let tintRemoved = 0.7
    /// A photo that needs less than this has less of its tint removed, so that nothing jumps at `dimBelow`.
    static let lamplitGain = 1.4
}

extension Photo {
    /// Brightened if it is dim, with part of the lamp's tint taken out. A bundle that has a finder sees every photo so.
    var levelled: Photo {
        let tops: Vector = brightestLevels.map { Double($0 + 1) }
        guard let top = tops.max(), top < Levelling.dimBelow else { return self }
        let gain = min(pow(Levelling.dimBelow / top, Levelling.power), Levelling.mostGain)
        let removed = Levelling.tintRemoved * min(log(gain) / log(Levelling.lamplitGain), 1)
        let table: [UInt8] = tops.flatMap { own -> [UInt8] in
            let ownGain = gain * pow(min(top / own, Levelling.mostTint), removed)
            return (0..<256).map { UInt8(min(ownGain * Double($0) + 0.5, 255)) }
        }
        // Pointers and `while` keep debug builds usable.
        func run(_ pixels: UnsafeMutablePointer<UInt8>, _ table: UnsafePointer<UInt8>, _ count: Int) {
            var index = 0
            while index < count {
                pixels[index] = table[index % 3 &* 256 &+ Int(pixels[index])]
                index &+= 1
            }
        }
        var pixels = rgb
        run(&pixels, table, rgb.count)
        return Photo(checkedWidth: width, height: height, rgb: pixels)
    }

    /// For each channel, the level that its brightest 2% reaches.
    var brightestLevels: [Int] {
        func run(_ pixels: UnsafePointer<UInt8>, _ counts: UnsafeMutablePointer<Int>, _ count: Int) {
            var index = 0
            while index < count {
                counts[index % 3 &* 256 &+ Int(pixels[index])] &+= 1
                index &+= 1
            }
        }
        var counts = [Int](repeating: 0, count: 3 * 256)
        run(rgb, &counts, rgb.count)
        let wanted = 0.98 * Double(width * height)
        return counts.split(every: 256).map { channel in
            var (level, seen) = (0, channel[0])
            while Double(seen) < wanted {
                level += 1
                seen += channel[level]
            }
            return level
        }
    }
}

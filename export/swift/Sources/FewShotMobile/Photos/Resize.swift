extension Photo {
    /// With `bicubic`, the antialiased filter of docs/specifications/formats.md. Each of its two passes gives Pillow's bytes.
    func resized(width newWidth: Int, height newHeight: Int, by kernel: Kernel = .bicubic) -> Photo {
        let pixels = resample(rgb, channels: 3, width: newWidth, height: newHeight, by: kernel)
        return Photo(checkedWidth: newWidth, height: newHeight, rgb: pixels)
    }

    /// By the largest whole factor that leaves that much. A smaller photo stays as it is.
    func reduced(toShortSideOfAtLeast side: Int) -> Photo {
        let factor = max(min(width, height) / side, 1)
        return resized(width: width / factor, height: height / factor, by: .box)
    }

    /// A level for each pixel, by ITU-R BT.601 in 16-bit fixed point, after a bilinear resize.
    func grey(width newWidth: Int, height newHeight: Int) -> [UInt8] {
        func run(_ source: UnsafePointer<UInt8>, _ target: UnsafeMutablePointer<UInt8>, _ count: Int) {
            var pixel = 0
            while pixel < count {
                let red: Int = 19_595 &* Int(source[3 &* pixel])
                let green: Int = 38_470 &* Int(source[3 &* pixel &+ 1])
                let blue: Int = 7_471 &* Int(source[3 &* pixel &+ 2])
                target[pixel] = UInt8(truncatingIfNeeded: (red &+ green &+ blue &+ 32_768) &>> 16)
                pixel &+= 1
            }
        }
        var levels = [UInt8](repeating: 0, count: width * height)
        run(rgb, &levels, width * height)
        return resample(levels, channels: 1, width: newWidth, height: newHeight, by: .bilinear)
    }

    /// `values` are of a picture of this size.
    private func resample(
        _ values: [UInt8], channels: Int, width newWidth: Int, height newHeight: Int, by kernel: Kernel
    )
        -> [UInt8]
    {
        var pixels = values
        if newWidth != width {
            pixels = Filter(kernel, from: width, to: newWidth).apply(to: pixels, lines: height, step: channels)
        }
        if newHeight != height {
            pixels = Filter(kernel, from: height, to: newHeight).apply(to: pixels, lines: 1, step: newWidth * channels)
        }
        return pixels
    }
}

enum Kernel {
    /// Keys (1981), equation 15, with a = -0.5.
    case bicubic
    case bilinear
    case box

    fileprivate var reach: Double {
        switch self {
        case .bicubic: 2
        case .bilinear: 1
        case .box: 0.5
        }
    }

    fileprivate func weight(at offset: Double) -> Double {
        if self == .box { return offset > -0.5 && offset <= 0.5 ? 1 : 0 }
        let x = abs(offset)
        if self == .bilinear { return max(1 - x, 0) }
        if x < 1 { return (1.5 * x - 2.5) * x * x + 1 }
        let cubic: Double = ((x - 5) * x + 8) * x - 4
        return x < 2 ? -0.5 * cubic : 0
    }
}

/// The weights that resample one axis, in fixed point.
private struct Filter {
    /// 32 bits, less 8 for the pixel and 2 for the kernel's overshoot.
    private static let fractionBits = 22

    private let inputs: Int
    private let windows: [(first: Int, weights: [Int])]

    init(_ kernel: Kernel, from inputs: Int, to outputs: Int) {
        let scale = Double(inputs) / Double(outputs)
        let widening = max(scale, 1)
        self.inputs = inputs
        windows = (0..<outputs).map { output in
            let centre = (Double(output) + 0.5) * scale
            let first = max(Int(centre - kernel.reach * widening + 0.5), 0)
            let end = min(Int(centre + kernel.reach * widening + 0.5), inputs)
            let weights = (first..<end).map { kernel.weight(at: (Double($0) - centre + 0.5) * (1 / widening)) }
            let total = weights.reduce(0, +)
            return (first, weights.map { Int(($0 / total * Double(1 << Filter.fractionBits)).rounded()) })
        }
    }

    /// Resamples the middle axis of [lines, inputs, step]. Pointers and `while` keep debug builds usable.
    func apply(to pixels: [UInt8], lines: Int, step: Int) -> [UInt8] {
        let (bits, size) = (Filter.fractionBits, lines * windows.count * step)
        return [UInt8](unsafeUninitializedCapacity: size) { buffer, count in
            guard let target = buffer.baseAddress else { return }
            for (output, window) in windows.enumerated() {
                func run(_ source: UnsafePointer<UInt8>, _ weights: UnsafePointer<Int>, _ taps: Int) {
                    var line = 0
                    while line < lines {
                        let from = source + (line * inputs + window.first) * step
                        let to = target + (line * windows.count + output) * step
                        var place = 0
                        while place < step {
                            var (sum, tap) = (1 &<< (bits &- 1), 0)
                            while tap < taps {
                                sum &+= weights[tap] &* Int(from[tap &* step &+ place])
                                tap &+= 1
                            }
                            sum &>>= bits
                            to[place] = sum < 0 ? 0 : sum > 255 ? 255 : UInt8(truncatingIfNeeded: sum)
                            place &+= 1
                        }
                        line += 1
                    }
                }
                run(pixels, window.weights, window.weights.count)
            }
            count = size
        }
    }
}

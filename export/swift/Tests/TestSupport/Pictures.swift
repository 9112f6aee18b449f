import FewShotMobile

/// Generated photos: a coloured square on grey, a little different for each seed.
enum Paint: CaseIterable {
    case red, green, blue, yellow, nothing
    /// The toy finder half takes it for red.
    case orange

    fileprivate var colour: [Int] {
        switch self {
        case .red: [220, 30, 30]
        case .green: [30, 200, 50]
        case .blue: [40, 60, 230]
        case .yellow: [230, 220, 30]
        case .orange: [220, 125, 30]
        case .nothing: [120, 120, 120]
        }
    }

    /// `x`, `y` and `size` place the square, in shares of the photo.
    func photo(_ seed: Int = 0, side: Int = 16, x: Double = 0.5, y: Double = 0.5, size: Double = 0.5) -> Photo {
        var random = Seeded(seed)
        let shade = colour.map { UInt8($0 + (self == .nothing ? 0 : Int.random(in: -14...14, using: &random))) }
        let grey = [UInt8](repeating: UInt8(100 + seed % 40), count: 3)
        func covers(_ pixel: Int, _ middle: Double) -> Bool {
            abs((Double(pixel) + 0.5) / Double(side) - middle) < size / 2
        }
        let plain = (0..<side).flatMap { _ in grey }
        let crossing = (0..<side).flatMap { covers($0, x) && self != .nothing ? shade : grey }
        return try! Photo(width: side, height: side, rgb: (0..<side).flatMap { covers($0, y) ? crossing : plain })
    }

    func photos(_ count: Int, from start: Int = 0) -> [Photo] { (start..<start + count).map { photo($0) } }
}

/// A square of paint in a scene. `x` and `y` are its middle, in shares of the scene, and `size` is a share of its height.
struct Patch {
    let paint: Paint
    let x: Double
    let y: Double
    let size: Double

    init(_ paint: Paint, x: Double = 0.5, y: Double = 0.5, size: Double) {
        (self.paint, self.x, self.y, self.size) = (paint, x, y, size)
    }
}

extension Photo {
    /// Patches on a wall that has enough grain for the camera's motion to be told.
    static func scene(_ patches: Patch...) -> Photo {
        let (width, height) = (96, 72)
        var random = Seeded(0)
        var rgb: [UInt8] = []
        for pixel in 0..<width * height {
            let level = UInt8(150 + random.next() % 60)
            let patch = patches.last { patch in
                let across: Double = Double(pixel % width) + 0.5 - patch.x * Double(width)
                let down: Double = Double(pixel / width) + 0.5 - patch.y * Double(height)
                return 2 * max(abs(across), abs(down)) < patch.size * Double(height)
            }
            rgb += patch?.paint.colour.map { UInt8($0) } ?? [level, level, level]
        }
        return try! Photo(width: width, height: height, rgb: rgb)
    }

    static func grey(side: Int, level: (_ column: Int, _ row: Int) -> Int) -> Photo {
        var rgb: [UInt8] = []
        for pixel in 0..<side * side {
            let value = UInt8(clamping: level(pixel % side, pixel / side))
            rgb += [value, value, value]
        }
        return try! Photo(width: side, height: side, rgb: rgb)
    }
}

/// SplitMix64, so that a failing test fails again.
struct Seeded: RandomNumberGenerator {
    private var state: UInt64

    init(_ seed: Int) { state = UInt64(seed) }

    mutating func next() -> UInt64 {
        state &+= 0x9E37_79B9_7F4A_7C15
        var mixed = (state ^ (state >> 30)) &* 0xBF58_476D_1CE4_E5B9
        mixed = (mixed ^ (mixed >> 27)) &* 0x94D0_49BB_1331_11EB
        return mixed ^ (mixed >> 31)
    }
}

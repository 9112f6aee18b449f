/// Input past a limit is refused before memory is set aside for it. tests/conformance/rules.json states them.
enum Limits {
    static let pixels = 500_000_000
    static let photoSide = 100_000
    static let objects = 10_000
    static let photos = 50_000
    static let nameLength = 200
    static let copyShortSide = 512
    static let copyLongSide = 2048
    static let pngPixels = 16_384
    static let photoBytes = 16 << 20
    static let jsonBytes = 32 << 20
    static let profileBytes = 4 << 30
    static let entryGrowth = 16
    static let tensorValues = 1 << 26
    static let headSetting = 1e6
}

import FewShotMobile
import PhotosUI
import SwiftUI

@MainActor
struct TeachView: View {
    private let library: Library
    private let camera: CameraStatus
    @Bindable private var lesson: Lesson
    @State private var picked: [PhotosPickerItem] = []
    @State private var isPicking = false
    @State private var isDiscarding = false

    init(screens: Screens) {
        library = screens.library
        camera = screens.camera
        _lesson = Bindable(wrappedValue: screens.lesson)
    }

    var body: some View {
        if lesson.checking.isUnderWay {
            CheckView(checking: lesson.checking, camera: camera).disabled(library.progress != nil)
        } else {
            form
        }
    }

    private var form: some View {
        ScrollView {
            VStack(spacing: 12) {
                if library.objects.isEmpty { SafetyWarning() }
                naming
                CameraView(status: camera, boxed: []) {
                    lesson.pause()
                } onFrame: { frame in
                    await lesson.see(frame.photo, at: frame.time)
                }
                .frame(height: 280)
                Text(lesson.hint?.text ?? t("Point the camera at it.")).font(.headline)
                gathering.buttonStyle(.bordered).disabled(lesson.isReading)
                finishing
            }
            .padding()
        }
        .disabled(library.progress != nil)
        .accessibilityAction(.magicTap) { lesson.toggleRecording() }
        .photosPicker(
            isPresented: $isPicking, selection: $picked, maxSelectionCount: 30, selectionBehavior: .ordered,
            matching: .images
        )
        .onChange(of: picked) { _, items in
            guard !items.isEmpty else { return }
            picked = []
            Task { await add(items) }
        }
        .alert(t("These names sound the same"), isPresented: $lesson.twin.isPresent, presenting: lesson.twin) { twin in
            if twin.isThing {
                Button(t("Add the photos to %@", twin.other)) { Task { await lesson.join(twin) } }
            }
            Button(t("Use this name anyway")) { Task { await lesson.teach(anyway: true) } }
            Button(t("Choose another name"), role: .cancel) {}
        } message: { twin in
            Text(twin.warning)
        }
    }

    private var naming: some View {
        VStack {
            TextField(t("Name, such as my keys"), text: $lesson.name)
                .textFieldStyle(.roundedBorder)
                .submitLabel(.done)
                .onSubmit { Task { await lesson.submitName() } }
                .disabled(lesson.showsNone)
                .accessibilityLabel(t("Name of the thing"))
                .accessibilityHint(t("A name that you have taught before adds photos to that thing."))
            Toggle(t("These show none of my things"), isOn: $lesson.showsNone)
        }
    }

    private var gathering: some View {
        VStack {
            Press(
                lesson.isRecording ? t("Stop recording") : t("Record"),
                symbol: lesson.isRecording ? "stop.circle" : "record.circle"
            ) {
                lesson.toggleRecording()
            }
            .accessibilityHint(
                t("Keeps sharp, varied views, with spoken hints. A two-finger double tap does the same."))
            Group {
                Press(t("Take photo"), symbol: "camera") { lesson.takePhoto() }
                Press(t("Choose photos"), symbol: "photo.on.rectangle") { isPicking = true }
            }
            .disabled(lesson.isRecording)
        }
    }

    private var finishing: some View {
        VStack {
            Press(t("Teach from %@", counted(lesson.photoCount, "photo")), symbol: "checkmark.circle") {
                await lesson.teach()
            }
            .buttonStyle(.borderedProminent)
            .disabled(!lesson.canTeach)
            Text(lesson.remarks.joined(separator: "\n")).foregroundStyle(.secondary)
            if let outcome = lesson.checking.outcome { Text(outcome) }
            if lesson.canCheck {
                Press(t("Check it from further away"), symbol: "scope") { lesson.startCheck() }
                    .buttonStyle(.bordered)
                    .disabled(lesson.isReading)
            }
            if lesson.photoCount > 0 {
                Press(t("Discard these photos"), role: .destructive) { isDiscarding = true }
                    .frame(minHeight: 44)
                    .disabled(lesson.isReading)
            }
        }
        .alert(t("Discard these photos"), isPresented: $isDiscarding) {
            Button(t("Discard"), role: .destructive) { lesson.discardPhotos() }
            Button(t("Cancel"), role: .cancel) {}
        } message: {
            Text(t("This cannot be undone."))
        }
    }

    private func add(_ items: [PhotosPickerItem]) async {
        await lesson.add(count: items.count) { await items[$0].photo() }
    }
}
